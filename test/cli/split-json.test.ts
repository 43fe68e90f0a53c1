import fc from 'fast-check';
import { expect, test } from 'vitest';
import { splitJson } from '../../src/cli/split-json.js';

const split = (text: string) => splitJson(Buffer.from(text), 'in.json');

test('any values, compact or indented, come out as they were written', () => {
  const texts = fc.array(
    fc.tuple(fc.jsonValue(), fc.nat(2)).map(([value, indent]) => JSON.stringify(value, null, indent)),
  );

  fc.assert(
    fc.property(texts, fc.constantFrom('\n', '\r\n', '\n\n', ' '), (values, gap) => {
      expect(split(values.join(gap))).toEqual(values);
    }),
    { seed: 1 },
  );
});

test('a byte order mark is dropped, and a 64-bit number keeps its digits', () => {
  expect(split('\uFEFF{"id":9007199254740993}{"id":1.10}')).toEqual(['{"id":9007199254740993}', '{"id":1.10}']);
});

test.each(['{"a":1}\n{"a":\n{"a":3}', '{"a":1}\n{"a":"open}', '{"a":1}\n}', '{"a":1}\nsku,price'])(
  '%j is refused with the line of its bad value',
  (text) => expect(() => split(text)).toThrow('in.json:2 '),
);

test('text in another encoding is refused, not altered', () => {
  expect(() => splitJson(Buffer.from('"café"', 'latin1'), 'in.json')).toThrow('not UTF-8');
});
