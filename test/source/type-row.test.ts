import { expect, test } from 'vitest';
import { typeRow } from '../../src/source/type-row.js';
import { DEFAULTED } from '../../src/values/value.js';
import { field, list, object, results, scalar, sourceOf } from './sources.js';

const order = sourceOf([
  field('orderNo', 'integer', { required: true }),
  field('status', 'text', { default: 'open' }),
  field('lines', list(object(field('quantity', 'integer', { required: true })))),
]);

test('names match loosely, an exact one wins, and undeclared ones are left out', () => {
  expect(typeRow(order, { 'Order No': '42', status: 'a', STATUS: 'b', other: 1 }, 1).fields).toEqual({
    orderNo: 42,
    status: 'a',
  });
});

test('the order of the keys does not decide between two loose matches', () => {
  expect(typeRow(order, { order_no: 1, ORDERNO: 2 }, 1).fields).toEqual(
    typeRow(order, { ORDERNO: 2, order_no: 1 }, 1).fields,
  );
});

test('names match in the same way in rows with many keys', () => {
  const others = Object.fromEntries(Array.from({ length: 50 }, (_, index) => [`other${index}`, index]));
  const fieldsOf = (data: object) => typeRow(order, { ...others, ...data }, 1).fields;

  expect(fieldsOf({ order_no: 1, ORDERNO: 2, Status: 'a' })).toEqual({ orderNo: 2, status: 'a' });
  expect(fieldsOf({ 'Order No': 3, STATUS: 'b' })).toEqual({ orderNo: 3, status: 'b' });
});

test('a default fills an absent field and is marked, but leaves a null alone', () => {
  const { fields } = typeRow(order, { orderNo: 1 }, 1);

  expect(fields.status).toBe('open');
  expect(fields[DEFAULTED]).toEqual(new Set(['status']));
  expect(typeRow(order, { orderNo: 1, status: null }, 1).fields).toEqual({ orderNo: 1, status: null });
});

test('an error names every bad field by its path, and the good fields are still there', () => {
  const row = typeRow(order, { orderNo: 7, lines: [{ quantity: 1 }, { quantity: 1.5 }, {}] }, 1);

  expect(row.error).toMatch(/^Field "lines\[2\].quantity": .*1\.5.*; Field "lines\[3\].quantity" is required$/);
  expect(row.fields.orderNo).toBe(7);
});

test('an error stays short however many values are bad', () => {
  expect(typeRow(order, { orderNo: 1, lines: Array(1000).fill({}) }, 1).error).toMatch(/^.{100,300}and 995 more$/);
});

test.each([
  [{ orderNo: null }, 'Field "orderNo" is required'],
  [{ orderNo: [1] }, 'Field "orderNo" is a list'],
  [{ orderNo: 1, lines: {} }, 'Field "lines" is an object, not a list'],
  [{ orderNo: 1, lines: ['x'] }, 'Field "lines[1]" is text, not an object'],
  [{ payload: { orderNo: 1 } }, 'none of the declared fields'],
  [5, 'not an object'],
])('%j is rejected', (data, error) => {
  expect(typeRow(order, data, 1).error).toContain(error);
});

test('an empty row is all NULL, and nothing is read from its prototype', () => {
  expect(results([typeRow(sourceOf([field('constructor')]), {}, 1)])).toEqual([{}]);
});

test('from is another name before it is a path', () => {
  const source = sourceOf([field('city', 'text', { from: 'address.city' })]);

  expect(typeRow(source, { 'address.city': 'a', address: { city: 'b' } }, 1).fields).toEqual({ city: 'a' });
  expect(typeRow(source, { Address: { CITY: 'b' } }, 1).fields).toEqual({ city: 'b' });
});

test("a time is read by its format and in the source's zone", () => {
  const fields = [field('day', scalar('date', 'epochDays')), field('at', 'timestamp')];
  const row = typeRow(sourceOf(fields, { timezone: 'Europe/Berlin' }), { day: 1, at: '2027-01-31T12:00:00.000001' }, 1);

  expect(results([row])).toEqual([{ day: '1970-01-02', at: '2027-01-31T11:00:00.000001Z' }]);
});
