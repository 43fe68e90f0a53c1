import { expect, test } from 'vitest';
import { maskData, maskText } from '../../src/source/mask.js';
import { typeRow } from '../../src/source/type-row.js';
import { bodyRows, field, list, object, sourceOf } from './sources.js';

const source = sourceOf([
  field('name'),
  field('pin', 'integer', { sensitive: true }),
  field('token', 'text', { sensitive: true, from: 'auth.key' }),
  field('cards', list(object(field('name', 'text', { sensitive: true })))),
]);

test('sensitive values are masked in a row and in a whole body, and no others', () => {
  const row = { name: 'Ann', PIN: 1234, auth: { key: 'k', kind: 'a' }, cards: [{ name: 'x' }] };
  const masked = { name: 'Ann', PIN: '***', auth: { key: '***', kind: 'a' }, cards: [{ name: '***' }] };

  expect(maskData(source, row)).toEqual(masked);
  expect(maskData(source, { payload: [row] })).toEqual({ payload: [masked] });
});

test('text that stands in place of a row or of a sensitive part is masked whole', () => {
  expect(maskData(source, 'pin=1234')).toBe('***');
  expect(maskData(source, { cards: '[{"name":"x"}]' })).toEqual({ cards: '***' });
});

test('a ragged row shows no cell, since any may be the sensitive one', () => {
  const [row] = bodyRows(source, 'pin,name\n1,9876,Ann\n', 'text/csv');

  expect(row?.error).toContain('3 cells');
  expect(JSON.stringify(maskData(source, row?.data ?? null))).not.toContain('9876');
});

test('errors about a sensitive field or a malformed body do not quote it', () => {
  expect(typeRow(source, { pin: 'hunter2' }, 1).error).toBe(
    'Field "pin" is not a valid integer (its value is sensitive)',
  );
  expect(() => bodyRows(source, '{"pin": hunter2}')).toThrow(/^Not valid JSON(?!.*hunter)/);
});

test('a text loses a secret that is converted, recased, escaped or cut short', () => {
  const row = typeRow(source, { pin: '007', auth: { key: 'Se"cret-0123456789-abcdef' } }, 1);

  expect(maskText(source, row, 'Key (pin)=(7) on line 17')).toBe('Key (pin)=(***) on line 17');
  expect(maskText(source, row, 'has (se"cret-0123456789-ab...)')).toBe('has (***...)');
  expect(maskText(source, row, '"Se\\"cret-0123456789-abcdef" is bad')).toBe('"***" is bad');
});
