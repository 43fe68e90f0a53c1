import { expect, test } from 'vitest';
import { expectUnreadable, field, fileRows, list, object, read, results, scalar, sourceOf } from './sources.js';

const texts = list(scalar('text'));
const crosses = (path: string) => expect.stringContaining(`its path "${path}" crosses a list or a repeated element`);

const TAXES =
  '<Invoice><Tax><Amount>25</Amount><Part>a</Part><Part>b</Part></Tax><Tax><Amount>190</Amount></Tax></Invoice>';
const LINES = '{"lines":[{"sku":"x","tags":["a","b"]},{"tags":["c"]},{"sku":null},{"sku":"y"}],"none":[]}';

test.each([
  ['xml', TAXES, 'Tax.Amount', ['25', '190']],
  ['xml', TAXES, 'Tax.Amount.#text', ['25', '190']],
  ['xml', TAXES, 'Tax.Part', ['a', 'b']],
  ['json', LINES, 'lines.sku', ['x', null, 'y']],
  ['json', LINES, '/lines.tags', ['a', 'b', 'c']],
  ['json', LINES, 'none.sku', []],
] as const)(
  'in %s, a path across a list fills a list and rejects any other field (%#)',
  async (format, body, from, all) => {
    expect(await read(sourceOf([field('v', texts, { from })], { format }), body)).toEqual([{ v: all }]);

    for (const shape of [scalar('text'), scalar('json'), object(field('a'))]) {
      expect(await read(sourceOf([field('v', shape, { from })], { format }), body)).toEqual([crosses(from)]);
    }
  },
);

test('a list of lists keeps the values of each element apart', async () => {
  const source = sourceOf([field('v', list(texts), { from: 'lines.tags' })]);

  expect(await read(source, LINES)).toEqual([{ v: [['a', 'b'], ['c']] }]);
});

test('a path finds keys that hold dots at any depth', async () => {
  const source = sourceOf([field('v', 'text', { from: 'a.b.c.d' })]);
  const body = '[{"a":{"b.c":{"d":"1"}}},{"a.b":{"c.d":"2"},"a":{"b":{}}},{"a":{"b":{"c":{"d":"3"}}}}]';

  expect(await read(source, body)).toEqual([{ v: '1' }, { v: '2' }, { v: '3' }]);
});

const entryFields = [
  field('amt'),
  field('iban', 'text', { from: '/Stmt.Acct.IBAN' }),
  field('own', 'text', { from: '/Stmt.Ntry.Amt' }),
  field('sender', 'text', { from: '/Sender' }),
];
const STATEMENTS = {
  xml: `<Doc>
    <Stmt><Acct><IBAN>A</IBAN></Acct><Ntry><Amt>1</Amt></Ntry><Ntry><Amt>2</Amt></Ntry></Stmt>
    <Stmt><Acct><IBAN>B</IBAN></Acct></Stmt>
    <Stmt><Ntry><Amt>3</Amt></Ntry></Stmt>
    <Stmt><Ntry><Amt>4</Amt></Ntry><Acct><IBAN>D</IBAN></Acct></Stmt>
    <!--${' '.repeat(70_000)}--><Sender>bank</Sender></Doc>`,
  json: JSON.stringify({
    Stmt: [
      { Acct: { IBAN: 'A' }, Ntry: [{ Amt: 1 }, { Amt: 2 }] },
      { Acct: { IBAN: 'B' }, Ntry: [] },
      { Ntry: [{ Amt: 3, '/Stmt.Acct.IBAN': 'forged' }] },
      { Ntry: { Amt: 4 }, Acct: { IBAN: 'D' } },
    ],
    padding: ' '.repeat(70_000),
    Sender: 'bank',
  }),
};

test.each(['xml', 'json'] as const)('in %s, a row reads its own ancestor among several', async (format) => {
  expect(await read(sourceOf(entryFields, { format, rows: 'Stmt.Ntry' }), STATEMENTS[format])).toEqual([
    { amt: '1', own: '1', iban: 'A', sender: 'bank' },
    { amt: '2', own: '2', iban: 'A', sender: 'bank' },
    { amt: '3', own: '3', sender: 'bank' },
    { amt: '4', own: '4', iban: 'D', sender: 'bank' },
  ]);
});

test.each([
  ['xml', '<d><r><k>1</k></r><r><k>2</k></r><bal><amt>5</amt></bal><bal><amt>6</amt></bal></d>'],
  ['json', '{"r":[{"k":1},{"k":2}],"bal":[{"amt":5},{"amt":6}]}'],
] as const)('in %s, a path from the top may meet several elements, or all the rows', async (format, body) => {
  const rowsWith = (shape, from) => read(sourceOf([field('v', shape, { from })], { format, rows: 'r' }), body);

  expect(await rowsWith(texts, '/bal.amt')).toEqual([{ v: ['5', '6'] }, { v: ['5', '6'] }]);
  expect(await rowsWith('json', '/bal.amt')).toEqual([crosses('/bal.amt'), crosses('/bal.amt')]);
  expect((await rowsWith(list(object(field('k'))), '/r'))[1]).toEqual({ v: [{ k: '1' }, { k: '2' }] });
});

test('a JSON file streams through a list above its rows', async () => {
  const source = sourceOf([field('k')], { rows: 'a.b', limits: { bodyBytes: 1000, depth: 64, rows: 1 } });
  const a = Array.from({ length: 400 }, (_, k) => ({ padding: ' '.repeat(900), b: [{ k }] }));

  expect(results(await fileRows(source, JSON.stringify({ a })))).toEqual(a.map((_, k) => ({ k: String(k) })));
});

test('an XML holder with no rows among its elements is empty, if empty sources are ignored', async () => {
  const source = sourceOf([field('amt')], { format: 'xml', rows: 'Stmt.Ntry', empty: 'ignore' });

  expect(await read(source, '<Doc><Stmt><Acct>A</Acct></Stmt></Doc>')).toEqual([]);
  await expectUnreadable(source, '<Doc><Report><Ntry/></Report></Doc>', /no element "Stmt.Ntry"/);
});
