import { expect, test } from 'vitest';
import { workshops } from '../../checks/workshop.js';

const setUp = workshops();
const TABLE = 'create table pay (name text, amount int)';
const FILE = 'name,amount\nAnn,1\nBob,2\nTotal,3\n';
const NAMES = 'select name from pay order by 1';

function typeWith(csv: object, when?: string) {
  const steps = [
    { name: 'look', seek: 'pay', match: { name: 'name' } },
    { name: 'add', when, insert: 'pay', set: { name: 'name', amount: 'amount' } },
  ];
  return { type: { source: { csv, fields: { name: 'text', amount: 'integer' } }, steps } };
}

test('a last row that reads as a total is rejected until the setting says that it is data', async () => {
  const { run, define, admin, rows } = await setUp(TABLE, typeWith({}));

  expect(await run(FILE, { id: 'a' })).toMatchObject({
    loaded: 2,
    reason: expect.stringMatching(/"Total".*source\.csv\.totalRow/),
  });
  expect(await admin('recycleRejected', { type: 't' })).toMatchObject({ loaded: 0, rejected: 1 });
  expect(await rows(NAMES)).toEqual(['Ann', 'Bob']);

  const settled = await define(typeWith({ totalRow: 'data' }));
  expect(await settled.run(FILE, { id: 'a' })).toMatchObject({ ending: 'repeated' });
  await settled.admin('recycleRejected', { type: 't' });
  expect(await rows(NAMES)).toEqual(['Ann', 'Bob', 'Total']);
});

test.each([
  [{ totalRow: 'skip' }, undefined, ['Ann', 'Bob']],
  [{ totalRow: 'data' }, undefined, ['Ann', 'Bob', 'Total']],
  [{}, "name <> 'Total'", ['Ann', 'Bob']],
])('with %j and the condition %s, a file with a total loads %j', async (csv, when, names) => {
  const { run, rows } = await setUp(TABLE, typeWith(csv, when));

  expect(await run(FILE)).toMatchObject({ status: 'success' });
  expect(await rows(NAMES)).toEqual(names);
});

test('a type that only inserts rejects a total too', async () => {
  const { source, steps } = typeWith({}).type;
  const { run, rows } = await setUp(TABLE, { type: { source, steps: steps.slice(1) } });

  expect(await run(FILE)).toMatchObject({ loaded: 2, rejected: 1 });
  expect(await rows(NAMES)).toEqual(['Ann', 'Bob']);
});
