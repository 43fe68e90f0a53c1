import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { CsvOptions, FieldShape } from '../../src/definition/source-definition.js';
import { typeRow } from '../../src/source/type-row.js';
import type { ScalarType } from '../../src/values/convert.js';
import type { ValueObject } from '../../src/values/value.js';
import { bodyRows, expectUnreadable, field, fileRows, list, read, scalar, sourceOf } from './sources.js';

const SPECTRUM = new URL('../../node_modules/csv-spectrum/', import.meta.url);

const staff = sourceOf([field('fullName'), field('pay', 'decimal')], { format: 'csv' });
const ANN_AND_BOB = [
  { fullName: 'Ann', pay: 12.5 },
  { fullName: 'Bob', pay: null },
];

async function readCells(type: ScalarType | FieldShape, cells: string[], csv: CsvOptions = {}): Promise<unknown[]> {
  const source = sourceOf([field('k'), field('v', type)], { format: 'csv', csv });
  const rows = await read(source, `k;v\n${cells.map((cell) => `k;${cell}\n`).join('')}`);
  return rows.map((row) => (typeof row === 'string' ? row : (row as { v: unknown }).v));
}

test.each(readdirSync(new URL('csvs', SPECTRUM)))("csv-spectrum's %s is read as it expects", async (name) => {
  const content = readFileSync(new URL(`csvs/${name}`, SPECTRUM));
  const json = readFileSync(new URL(`json/${name.replace('.csv', '.json')}`, SPECTRUM), 'utf8');
  const expected: Record<string, string>[] = [JSON.parse(json)].flat();
  // The package's own two files disagree on this value.
  if (name === 'location_coordinates.csv') Object.assign(expected[0] ?? {}, { 'Contact Phone Number': '2095257564' });

  const fields = Object.keys(expected[0] ?? {}).map((key) => field(key));
  expect(await read(sourceOf(fields, { format: 'csv' }), content)).toEqual(
    expected.map((row) => Object.fromEntries(Object.entries(row).map(([key, cell]) => [key, cell || null]))),
  );
});

test.each([
  ['commas', 'fullName,pay\nAnn,12.5\nBob,'],
  ['a byte order mark and CRLF', '\uFEFF"fullName","pay"\r\n"Ann","12.5"\r\n"Bob",""\r\n'],
  ['mixed line ends', 'pay,fullName\r\n12.5,Ann\n,Bob\r\n'],
  ['CR alone', 'fullName,pay\rAnn,12.5\rBob,\r'],
  ['semicolons and decimal commas', 'Full Name ; PAY\nAnn;12,5\nBob; \n'],
  ['a space after each separator', 'pay, fullName\n12.5, "Ann"\n, Bob\n'],
  ['tabs', 'full_name\tpay\nAnn\t12.5\nBob\t\n'],
  ['a title and empty rows', 'Pay, by "name\nPay\n\nfullName;pay\n;\nAnn;12,5\n\nBob;\n;\n'],
  ['a wrapped header', '"Full\nName",pay\nAnn,12.5\nBob,'],
  ['a title and a wrapped header', 'Pay\r\n"A\r\nnote";pay;"Full\r\nName"\r\n;12,5;Ann\r\n;;Bob'],
  ['more commas than separators in its header', 'fullName;pay;note, x, y, z\nAnn;12,5;\nBob;;'],
  ['unnamed columns', 'fullName,pay,,\nAnn,12.5,,\nBob,\n'],
])('a file with %s loads like a clean one', async (_, text) => {
  expect(await read(staff, text)).toEqual(ANN_AND_BOB);
});

test('settings say where the header is, or that there is none', async () => {
  expect(await read({ ...staff, csv: { header: false } }, '\nAnn;12,5\nBob;\n')).toEqual(ANN_AND_BOB);
  expect(
    await read({ ...staff, csv: { header: 2, delimiter: '~' } }, 'pay~fullName\nfullName~pay\nAnn~12.5\nBob~'),
  ).toEqual(ANN_AND_BOB);
});

test('with no header, the delimiter is the one that fits the fields', async () => {
  const options = { format: 'csv', csv: { header: false } } as const;
  const prices = sourceOf([field('k'), field('a', 'decimal'), field('b', 'decimal')], options);
  const names = sourceOf([field('a'), field('b')], options);

  expect(await read(prices, 'A;1,5;2,5')).toEqual([{ k: 'A', a: 1.5, b: 2.5 }]);
  expect(await read(prices, 'A;B;C,1,2')).toEqual([{ k: 'A;B;C', a: 1, b: 2 }]);
  expect(await read(names, 'Smith, J;x\nLee;y')).toEqual([
    { a: 'Smith, J', b: 'x' },
    { a: 'Lee', b: 'y' },
  ]);
  await expectUnreadable(names, 'Smith, J;x', /line 1 .* "," or at ";".*source\.csv\.delimiter/);
});

test('rows know their lines, across titles, quoted line breaks and pieces', async () => {
  const rows = await fileRows(staff, `Title\n\nfullName,pay\n${'"é\r\n""b""",1\r\n\r\n'.repeat(10_000)}`);

  expect(rows).toHaveLength(10_000);
  expect(rows.filter((row, index) => row.line !== 4 + index * 3 || row.fields.fullName !== 'é\r\n"b"')).toEqual([]);
});

test('numbers are read as spreadsheets write them', async () => {
  const cells = ['12,5', '1.234,5', '1,234.5', '1\u00a0234,5', "1'234.5", '1.234.567', '−0,125', '12,34,567'];

  expect(await readCells('decimal', cells)).toEqual([12.5, 1234.5, 1234.5, 1234.5, 1234.5, 1234567, -0.125, 1234567]);
  expect(await readCells('decimal', ['1.234', '12.5', '1,2,3'])).toEqual([
    1.234,
    12.5,
    expect.stringContaining('not a number'),
  ]);
});

test('a number that reads two ways is rejected until a setting decides', async () => {
  const twoWays = expect.stringMatching(/"1[.,]234" could be .*source\.csv\.decimal/);

  expect(await readCells('decimal', ['1.234', '12,5'])).toEqual([twoWays, 12.5]);
  expect(await readCells('decimal', ['1,234'])).toEqual([twoWays]);
  expect(await readCells('integer', ['1.234'])).toEqual([twoWays]);
  expect(await readCells('decimal', ['1.234', '1.5'], { decimal: ',' })).toEqual([
    1234,
    expect.stringContaining('1.5'),
  ]);
  expect(await readCells('integer', ['1,234'], { thousands: ',' })).toEqual([1234]);
});

const IN_DOUBT = expect.stringMatching(/could be .*source\.csv\.decimal/);

test.each([
  ['1.234 beside grouping points', 'fullName\tpay\nA\t1.234\nB\t1.234.567', IN_DOUBT],
  ['1,234 beside grouping points', 'fullName;pay\nA;1,234\nB;1.234.567', 1.234],
  ['1,234 beside a decimal comma', 'fullName;pay\nA;1,234\nB;12,5', 1.234],
  ['1,234 beside both kinds of comma', 'fullName;pay\nA;1,234\nB;12,5\nC;1,234.5', IN_DOUBT],
  ['1.234 between semicolons', 'fullName;pay\nA;1.234\nB;12', IN_DOUBT],
  ['1.234 between semicolons, beside a decimal point', 'fullName;pay\nA;1.234\nB;0.125', 1.234],
  ['1.234 between commas', 'fullName,pay,n\nA,1.234,"x, y"', 1.234],
  ['1.234 beside an undeclared decimal comma', 'fullName;pay;n\nA;1.234;12,5\nB;1.5;', IN_DOUBT],
  ['1.234 beside a quoted undeclared decimal comma', 'fullName,pay,n\nA,1.234,"12,5"', IN_DOUBT],
  ['1,234 beside what may be a list', 'fullName\tpay\tn\nA\t1,234\t1,2', IN_DOUBT],
])('%s is read only if the source shows its decimal mark', async (_, text, expected) => {
  const [first] = await read(staff, text);

  expect(first).toEqual(typeof expected === 'number' ? { fullName: 'A', pay: expected } : expected);
});

test('a decimal comma at the end of a long file casts doubt on its first row', async () => {
  const [first] = await fileRows(staff, `fullName;pay\nAnn;1.234\n${`${'B'.repeat(100)};1\n`.repeat(2500)}Cy;1,5\n`);

  expect(first?.error).toContain('source.csv.decimal');
  expect(typeRow({ ...staff, csv: { decimal: ',' } }, first?.data ?? null, 1).fields.pay).toBe(1234);
});

test('dates are read in any spelling that has one meaning', async () => {
  const cells = [
    '31.12.2026',
    '31/12/2026',
    '12/31/2026',
    '2026/12/31',
    '31-Dec-2026',
    'December 31, 2026',
    '31.12.2026 00:00',
  ];

  expect(await readCells('date', cells)).toEqual(cells.map(() => '2026-12-31'));
  expect(await readCells('timestamp', ['12/31/2026 12:05 AM', '3.4.2026 9:05:01'])).toEqual([
    '2026-12-31T00:05:00Z',
    '2026-04-03T09:05:01Z',
  ]);
});

test("a date that reads two ways needs the field's format", async () => {
  expect(await readCells('date', ['03/04/2026', '31.12.26', '31.02.2026'])).toEqual([
    expect.stringMatching(/"03\/04\/2026".*format/),
    expect.stringMatching(/"31.12.26".*format/),
    expect.stringContaining('Field "v"'),
  ]);
  expect(await readCells(scalar('date', 'MM/DD/YYYY'), ['03/04/2026'])).toEqual(['2026-03-04']);
});

test('a cell holds a nested value as JSON', async () => {
  expect(await readCells(list(scalar('integer')), ['[1,2]', 'x'])).toEqual([[1, 2], expect.stringContaining('JSON')]);
  expect(await readCells('json', ['{"a":1}'])).toEqual([{ a: 1 }]);
});

test('what other formats read from the top of the body is a column', async () => {
  const source = sourceOf([field('id'), field('batch', 'text', { from: '/batch' })], { format: 'csv', rows: 'lines' });

  expect(await read(source, 'id,batch\na,b\n')).toEqual([{ id: 'a', batch: 'b' }]);
});

test('a ragged row keeps its cells and stays rejected until it is mended', async () => {
  const text = 'fullName,pay\nAnn,12,5\nBob\n';
  expect(await read(staff, text)).toEqual([
    expect.stringContaining('Line 2 has 3 cells, but the header has 2'),
    expect.stringContaining('Line 3 has 1 cell,'),
  ]);

  const { '#fault': _, ...data } = (bodyRows(staff, text)[0]?.data ?? {}) as ValueObject;
  expect(data).toMatchObject({ fullName: 'Ann', pay: '12', '#extra': ['5'] });
  expect(typeRow(staff, { ...data, pay: '12,5' }, 1).fields).toEqual(ANN_AND_BOB[0]);
});

test.each([
  ['a,b\n1,2\n', /none of the declared fields \(fullName, pay\).*source\.csv\.header/],
  ['full name,FULL_NAME\n1,2\n', /Columns 1 and 2 .* line 1/],
  ['fullName,pay\nAnn,1\n"Bob,2\nCy,3\n', /line 3 opens a quote/],
  ['fullName,pay\n"Ann" B,1\n"Bob",2\n', /line 2 has text after a closing quote/],
])('%j is unreadable', async (text, message) => {
  await expectUnreadable(staff, text, message);
});

test('a row that ends in a separator may be shifted, so it loads only if the header ends in one too', async () => {
  expect(await read(staff, 'fullName,pay\nAnn,1,')).toEqual([expect.stringContaining('end the header with one too')]);
  expect(await read(staff, 'fullName,pay,\nAnn,1,')).toEqual([{ fullName: 'Ann', pay: 1 }]);
});

test.each([
  ['Ann;1\nTotal;1\n;\n', ['Ann']],
  ['Ann;1\n Summe: ;1.234,50 €', ['Ann']],
  ['Ann;1\nTotal;1\nBob;2\nTotal;3', ['Ann', 'Total', 'Bob']],
  ['Ann;1\nTotal Energies;1', ['Ann', 'Total Energies']],
  ['Ann;1\nTotal;', ['Ann', 'Total']],
  ['Total;1', ['Total']],
])('with totalRow: skip, %j has the rows %j', async (lines, names) => {
  const rows = await read({ ...staff, csv: { totalRow: 'skip' } }, `fullName;pay\n${lines}`);
  expect(rows).toMatchObject(names.map((fullName) => ({ fullName })));
});

test('a total that does not fit its fields names the setting too', async () => {
  const source = sourceOf([field('id', 'integer'), field('pay', 'decimal')], { format: 'csv' });
  expect((await read(source, 'id,pay\n1,2\nTotal,2'))[1]).toMatch(/source\.csv\.totalRow.*not an integer/);
});

test('a subtotal is in doubt in any row, and a total only in the last', async () => {
  const text = 'k,n\na,1\nSubtotal,1\nTotal,2\nb,3';
  const source = sourceOf([field('k')], { format: 'csv' });

  expect((await fileRows(source, text)).map(({ doubt }) => doubt !== undefined)).toEqual([false, true, false, false]);
  expect(await read({ ...source, csv: { totalRow: 'skip' } }, text)).toEqual([{ k: 'a' }, { k: 'Total' }, { k: 'b' }]);
});
