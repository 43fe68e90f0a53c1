import { expect, test } from 'vitest';
import { useTarget } from '../support/target.js';

const target = useTarget();

test('setFrom does not override the match of an upsert', async () => {
  await target.database.sql('create table copied (id int unique, note text)');
  const type = target.type([{ name: 'put', upsert: 'copied', match: { id: 'v' }, setFrom: { object: 'doc' } }]);
  const docs = [{ id: null, note: 'a' }, { id: 7, note: 'b' }, { id: 8 }];

  const bodies = docs.map((doc) => ({ v: 2, doc }));
  expect(await target.run(type, bodies)).toEqual(['succeeded', 'succeeded', 'succeeded']);
  expect(await target.database.rows('select * from copied')).toEqual([['2', 'b']]);
});

test('money is read as a number, and takes a number or its own spelling', async () => {
  await target.database.sql('create table purse (m money)');
  const type = target.type([
    { name: 'add', insert: 'purse', set: { m: 'k' } },
    { name: 'raise', update: 'purse', match: { m: { in: 'items' } }, set: { m: '$target.m + 1' } },
    { name: 'double', update: 'purse', match: { m: '$raise.m' }, set: { m: '$target.m * 2' } },
  ]);
  const [spelled] = await target.column('select 1234.5::money::text');

  await target.run(type, [
    { k: spelled, items: ['1234.5', '9'] },
    { k: '-3.25', items: ['-3.25'] },
  ]);
  expect(await target.column('select m::numeric::float8 from purse order by 1')).toEqual(['-4.5', '2471']);
});
