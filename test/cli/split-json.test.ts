import fc from 'fast-check';
import { expect, test } from 'vitest';
import { splitJson } from '../../src/cli/split-json.js';

async function* piecesOf(content: string | Buffer, size = 1): AsyncIterable<Buffer> {
  const bytes = Buffer.from(content);
  for (let start = 0; start < bytes.length; start += size) yield bytes.subarray(start, start + size);
}

async function split(pieces: AsyncIterable<Buffer>): Promise<string[]> {
  const values: string[] = [];
  for await (const some of splitJson(pieces, 'in.json')) values.push(...some);
  return values;
}

test('any values, compact or indented, come out as they were written, wherever the input is cut', async () => {
  const value = fc.jsonValue({ stringUnit: 'grapheme', maxDepth: 3 });
  const texts = fc.array(fc.tuple(value, fc.nat(2)).map(([one, indent]) => JSON.stringify(one, null, indent)));
  const gaps = fc.constantFrom('\n', '\r\n', '\r', '\n\n', ' ');

  await fc.assert(
    fc.asyncProperty(texts, gaps, fc.constantFrom(1, 7, 65_536), async (values, gap, size) => {
      expect(await split(piecesOf(values.join(gap), size))).toEqual(values);
    }),
    { seed: 1 },
  );
});

test('a byte order mark is dropped, and escapes and the digits of a 64-bit number are kept', async () => {
  const values = ['{"id":9007199254740993}', '{"id":1.10}', String.raw`["\\","\"]"]`];
  expect(await split(piecesOf(`\uFEFF${values.join('')}`))).toEqual(values);
});

test.each(['{"a":1}\n{"a":\n{"a":3}', '{"a":1}\n{"a":"open}', '{"a":1}\n}', '{"a":1}\nsku,price'])(
  '%j is refused with the line of its bad value',
  (text) => expect(split(piecesOf(text))).rejects.toThrow('in.json:2 '),
);

test('a value of several lines is refused in one line that gives the line of its fault', async () => {
  await expect(split(piecesOf('{\n}\n{\n"a":1,\n"b":x\n}'))).rejects.toThrow(/^in\.json:3 .* on line 5: .*$/);
});

test.each(['{"a":', '{"a":"open', '[1,'])('the open value %s is refused before the rest is read', async (open) => {
  async function* input(): AsyncIterable<Buffer> {
    yield Buffer.from(`${open}\n{"a":1}\n{"a":2}\n`);
    throw new Error('It read on.');
  }

  await expect(split(input())).rejects.toThrow('in.json:1 ');
});

test.each(['"café"', '1 é'])('%s in another encoding is refused, not altered', async (text) => {
  await expect(split(piecesOf(Buffer.from(text, 'latin1')))).rejects.toThrow('not UTF-8');
});
