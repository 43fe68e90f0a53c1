import { expect, test } from 'vitest';
import { workshops } from '../checks/workshop.js';

const setUp = workshops();
const CARDS = `create table cards (holder text, card text)`;

const TYPE = {
  source: { fields: { holder: 'text', card: { type: 'text', sensitive: true } } },
  checks: [{ name: 'known', condition: "holder = 'Ann'", message: 'Who is {holder}?' }],
  steps: [{ name: 'add', insert: 'cards', set: { holder: 'holder', card: 'card' } }],
};

test("a static check's reason shows no sensitive value", async () => {
  const schema = `${CARDS}; insert into cards values ('Ann', '4111-2222'), ('Bob', '4111-2222')`;
  const check = { table: 'cards', checks: [{ name: 'own', unique: ['card'] }] };
  const { admin } = await setUp(schema, { type: TYPE, check });
  await admin('runStaticCheck', { check: 'c' });

  const { rows } = await admin('listRejected', {});
  expect(rows.map(({ reason }) => reason)).toEqual(Array(2).fill('Check "own": several rows have card "***"'));
  expect(await admin('listRejected', { search: 'several rows' })).toMatchObject({ total: 2 });
});

test("purge takes the errors of a file's row with it, though they do not hold the text", async () => {
  const { admin, run, rows } = await setUp(CARDS, { type: TYPE });
  await run('holder,card\nBob,4111-2222\nCy,4111-3333\n');

  expect(await admin('purge', { search: '4111-2222' })).toMatchObject({ rejectedRows: 1, errors: 1 });
  expect(await rows('select message from rowgate.errors')).toEqual(['Who is Cy?']);
});

test("a missing table of the user's is not taken for one of Rowgate's", async () => {
  const schema = `
    create function lost() returns int language plpgsql as 'begin return (select 1 from gone); end';
    create view broken as select lost() as a`;
  const { admin } = await setUp(schema, { check: { table: 'broken', checks: [{ name: 'a', notNull: ['a'] }] } });

  await expect(admin('runStaticCheck', { check: 'c' })).rejects.toThrow('relation "gone" does not exist');
});

test('an edit can give a row the nested field that it lacked', async () => {
  const source = { fields: { owner: { required: true, fields: { name: 'text' } } } };
  const steps = [{ name: 'add', insert: 'cards', set: { holder: 'owner.name' } }];
  const { admin, send, rows } = await setUp(CARDS, { type: { source, steps } });
  await send([{ owner: null }]);

  const [id = ''] = await rows('select id from rowgate.rejected_rows');
  await admin('editRejected', { id, set: { owner: '{"name":"Ann"}' } });
  await admin('recycleRejected', { type: 't' });
  expect(await rows('select holder from cards')).toEqual(['Ann']);
});

test.each([
  ['this release', 'select 1'],
  ['release 0.1.0', 'update rowgate.rejections set check_names = null'],
])('the rows that %s rejected are counted and recycled by the check that they broke', async (_, asStored) => {
  const source = { fields: { holder: 'text', card: 'integer' } };
  const checks = [...TYPE.checks, { name: 'known_card', condition: 'card > 0' }];
  const { admin, run, rows } = await setUp(CARDS, { type: { ...TYPE, source, checks } });
  await run('holder,card\nBob,1\nCy,0\nAnn,0\nAnn,x\n');
  await rows(asStored);

  const { checks: lines } = await admin('checkSummary');
  expect(lines.map(({ check, open }) => `${check} ${open}`)).toEqual(['known 2', 'known_card 2', '(fields) 1']);
  expect(await admin('recycleSelection', { check: 'known' })).toMatchObject({ loaded: 0, rejected: 2 });
  expect(await admin('discardRejected', { check: '(fields)' })).toMatchObject({ discarded: 1 });
});

test('a run of one static check keeps the others on the rows that broke them too', async () => {
  const checks = ['holder', 'card'].map((name) => ({ name, notNull: [name] }));
  const schema = `${CARDS}; insert into cards values (null, null), ('Ann', null)`;
  const { admin } = await setUp(schema, { check: { table: 'cards', checks } });
  for (const only of [undefined, 'holder']) await admin('runStaticCheck', { check: 'c', only });

  const { checks: lines } = await admin('checkSummary');
  expect(lines.map(({ check, open }) => `${check} ${open}`)).toEqual(['card 2', 'holder 1']);
  expect(await admin('recycleSelection', { all: true })).toMatchObject({ loaded: 0, skipped: 2 });
  await expect(admin('recycleSelection', {})).rejects.toThrow('ask for all of them');
});
