import { describe, expect, test } from 'vitest';
import { cleanText } from '../../src/values/clean-text.js';
import type { ScalarType } from '../../src/values/convert.js';
import { convert } from '../../src/values/convert.js';
import { parseJson, stringifyForJsonb, stringifyJson } from '../../src/values/json/json.js';
import { pairKeys } from '../../src/values/json/loose-keys.js';
import { fromNative } from '../../src/values/json/native.js';
import { fromStored, toStored } from '../../src/values/json/stored.js';
import { newMessageId } from '../../src/values/message-id.js';
import { nearest } from '../../src/values/nearest.js';
import { toText } from '../../src/values/text.js';
import { CalendarDate } from '../../src/values/time/calendar-date.js';
import { parseDuration } from '../../src/values/time/duration.js';
import { Timestamp } from '../../src/values/time/timestamp.js';
import { DEFAULTED, type Value, ValueError } from '../../src/values/value.js';

describe('JSON', () => {
  test.each([
    '9007199254740993',
    '[-12345678901234567.89,0.1000000000000000055]',
    '{"__proto__":{"a":18446744073709551615},"b":"C:\\\\u0000x"}',
  ])('%s keeps every digit and key', (text) => {
    expect(stringifyJson(parseJson(text))).toBe(text);
  });

  test('a number is exact after white space, and with an exponent that a double cannot hold', () => {
    expect(stringifyJson(parseJson('{"a":\n\t1E400}'))).toBe(`{"a":1${'0'.repeat(400)}}`);
    expect(stringifyJson(parseJson(' 1e-400'))).toBe(`0.${'0'.repeat(399)}1`);
  });

  test('no number is written with an exponent', () => {
    const written = [1e-6, 9e-7, -1e21, 1e20, -0].map((number) => stringifyJson({ a: [number] }));
    const digits = ['0.000001', '0.0000009', `-1${'0'.repeat(21)}`, `1${'0'.repeat(20)}`, '0'];
    expect(written).toEqual(digits.map((text) => `{"a":[${text}]}`));
  });

  test('the last of two equal keys wins, however long the numbers', () => {
    expect(parseJson('{"a":1,"a":2}')).toEqual({ a: 2 });
    expect(parseJson('{"a":12345678901234567890,"a":null}')).toEqual({ a: null });
  });

  test('a huge exponent or depth is an error of the data', () => {
    expect(() => parseJson('[1e999999]')).toThrow(ValueError);
    expect(() => parseJson(`${'['.repeat(1e5)}1e100${']'.repeat(1e5)}`)).toThrow(ValueError);
    expect(() => stringifyJson(parseJson(`${'['.repeat(1e5)}${']'.repeat(1e5)}`))).toThrow(ValueError);
  });

  test('a record for jsonb loses only what jsonb refuses', () => {
    expect(stringifyForJsonb({ 'a\0': ['\ud800', 'C:\\u0000x'] })).toBe('{"a\ufffd":["\ufffd","C:\\\\u0000x"]}');
  });
});

test('new message ids rise, and each has a random end', () => {
  const ids = Array.from({ length: 1000 }, newMessageId);

  expect(ids.toSorted()).toEqual(ids);
  expect(new Set(ids.map((id) => id.slice(-10))).size).toBeGreaterThan(990);
});

describe('conversion', () => {
  const timezone = 'Europe/Oslo';

  test.each<[Value, ScalarType, string, string?]>([
    [' 42 ', 'integer', '42'],
    ['4.0', 'integer', '4'],
    [1e21, 'text', '1000000000000000000000'],
    ['No', 'boolean', 'false'],
    ['31.12.2026', 'date', '2026-12-31'],
    ['12/31/2026', 'date', '2026-12-31'],
    ['1996-07-04 00:00:00.000', 'date', '1996-07-04'],
    ['2026-06-30T22:00:00Z', 'date', '2026-07-01'],
    ['0099-01-01', 'date', '0099-01-01'],
    ['2026-07-01 08:30', 'timestamp', '2026-07-01T08:30:00+02:00'],
    ['2026-07-01T08:30:00.123456789-0530', 'timestamp', '2026-07-01T16:00:00.123457+02:00'],
    ['2026-12-31T23:59:59.9999999', 'timestamp', '2027-01-01T00:00:00+01:00'],
    ['2027-01-31+14:00', 'date', '2027-01-31'],
    ['2027-01-31Z', 'timestamp', '2027-01-31T01:00:00+01:00'],
    ['1767225600000001', 'timestamp', '2026-01-01T01:00:00.000001+01:00', 'epochMicros'],
    [-0.5, 'timestamp', '1970-01-01T00:59:59.500+01:00', 'epochSeconds'],
    [20454, 'date', '2026-01-01', 'epochDays'],
    ['3/4/2026', 'date', '2026-04-03', 'DD/MM/YYYY'],
  ])('%j as %s is %s', (value, type, text, format) => {
    expect(toText(convert(value, type, { timezone, format }), timezone)).toBe(text);
  });

  test.each<[Value, ScalarType, string]>([
    [4.5, 'integer', '4.5 is not an integer.'],
    ['', 'integer', '"" is not an integer.'],
    ['0x10', 'decimal', '"0x10" is not a number.'],
    ['Infinity', 'decimal', 'is not a number'],
    [2, 'boolean', '2 is not true or false.'],
    [{}, 'text', 'An object is not text.'],
    ['2100-02-29', 'date', 'a day that does not exist'],
    ['2026-03-01T10:00:00Z', 'date', 'it has a time of day'],
    ['03/04/2026', 'date', 'could have the day or the month first'],
    ['2026-01-01T25:00:00', 'timestamp', 'a time that does not exist'],
    [1767225600, 'timestamp', 'give a format'],
    ['x'.repeat(500), 'integer', 'A value of 500 characters is not an integer.'],
  ])('case %#, which does not fit, is refused with the reason', (value, type, reason) => {
    expect(() => convert(value, type, { timezone })).toThrow(reason);
  });
});

test('a stored value comes back with its kinds, order and defaults', () => {
  const value: Value = {
    z: [parseJson('9007199254740993'), ['decimal', '1'], 'a\0\ud800', null],
    a: [new CalendarDate(Number.POSITIVE_INFINITY), new Timestamp(-1, 5, 3600), parseJson('{"__proto__":1}')],
    [DEFAULTED]: new Set(['a']),
  };
  const json = JSON.stringify(toStored(value));
  const back = fromStored(JSON.parse(json));

  expect(back).toEqual(value);
  expect(stringifyJson(back)).toBe(stringifyJson(value));
  expect(json).not.toMatch(/[^\\]\\u(0000|d800)/);
});

test("what a user's code returns becomes a value, or is refused", () => {
  const native = { id: 2n ** 64n, at: new Date(1), bytes: Buffer.from([255]), map: new Map([['a', 1]]), no: undefined };
  expect(stringifyJson(fromNative(native))).toBe(
    '{"id":18446744073709551616,"at":"1970-01-01T00:00:00.001Z","bytes":"\\\\xff","map":{"a":1}}',
  );

  const cycle: unknown[] = [];
  cycle.push(cycle);
  for (const bad of [Number.NaN, () => 1, new Date(Number.NaN), /a/, cycle]) {
    expect(() => fromNative(bad)).toThrow(ValueError);
  }
});

test('a text for the logs is safe for Postgres and no longer than asked', () => {
  expect(cleanText('a\0\udc00😀', 10)).toBe('a\ufffd\ufffd😀');
  expect(cleanText('ab😀cd', 4)).toBe('ab…');
});

test('a duration needs a known unit', () => {
  expect(['250ms', '1.5s', '7d'].map(parseDuration)).toEqual([250, 1500, 604_800_000]);
  expect(['5', '-1s', '1y', ''].map(parseDuration)).toEqual([undefined, undefined, undefined, undefined]);
});

test('only a close name is suggested', () => {
  expect(nearest('quantty', ['quality', 'quantity'])).toBe('quantity');
  expect(nearest('colour', ['quantity', 'id'])).toBeUndefined();
});

test('a key fills one name: the one that it spells exactly, and never either of two', () => {
  expect([...pairKeys({ id: 1, orderNo: 2 }, ['_id', 'id', 'order_no'])]).toEqual([
    ['id', 'id'],
    ['order_no', 'orderNo'],
  ]);
  expect(() => pairKeys({ ID: 1 }, ['_id', 'id'])).toThrow('"ID" could be "_id" or "id"');
});
