import { expect, test } from 'vitest';
import { workshops } from '../../checks/workshop.js';

const setUp = workshops();
const SCHEMA = 'create table hits (n int check (n > 0))';
const type = {
  source: { fields: { n: 'integer', note: 'text' } },
  steps: [{ name: 'save', insert: 'hits', set: { n: 'n' } }],
};

const BAD = { n: 0, note: 'alpha' };
const SEARCH = { search: 'alpha' };
const DEAD = 'select message_id from rowgate.dead_letters order by 1';
const CHANGED = 'The list has changed since it was shown';

const CHANGES = [
  ['discardDead', {}],
  ['discardDead', { rate: 1000 }],
  ['replayDead', {}],
  ['replayDead', { rate: 1000 }],
] as const;

test.each(CHANGES)('%s %j leaves the letters that died after the list, and names the others', async (name, more) => {
  const { admin, send, rows } = await setUp(SCHEMA, { type });
  await send([BAD, BAD, { n: 0 }]);
  const { shown } = await admin('listDead', SEARCH);
  await send([BAD]);

  expect(await admin(name, { ...SEARCH, ...more, shown })).toMatchObject({ unlisted: 1 });
  expect(await rows(DEAD)).toEqual(['m2', 'm3']);

  const [entry] = (await admin('listAudit', {})).entries;
  const { items } = await admin('listAuditItems', { entry: entry?.id ?? 0 });
  expect(items.map(({ id }) => id)).toEqual(['m0', 'm1']);
  expect(entry).toMatchObject({ affected: 2, items: expect.arrayContaining(items) });
});

test.each(CHANGES)('%s %j does nothing if an older letter has taken the place of a shown one', async (name, more) => {
  const { admin, send, rows } = await setUp(SCHEMA, { type });
  await send([BAD, BAD, BAD]);
  const { replay } = await admin('replayDead', { ids: ['m0'] });
  const { shown } = await admin('listDead', SEARCH);

  await admin('discardDead', { ids: ['m1'] });
  await admin('stopReplay', { replay: replay ?? 0 });

  await expect(admin(name, { ...SEARCH, ...more, shown })).rejects.toThrow(CHANGED);
  expect(await rows(DEAD)).toEqual(['m0', 'm2']);
});

test('a cause and a message can be acted on as shown, but not once the message has died again', async () => {
  const { admin, send, work } = await setUp(SCHEMA, { type });
  await send([BAD, BAD]);
  const { shown } = await admin('showMessage', { type: 't', key: 'm0' });
  const [group] = (await admin('deadCauses')).causes;

  expect(await admin('replayDead', { cause: group?.cause, shown: group?.shown })).toMatchObject({ replayed: 2 });
  await work();
  await expect(admin('discardDead', { key: 'm0', shown })).rejects.toThrow(CHANGED);

  const again = await admin('showMessage', { type: 't', key: 'm0' });
  expect(await admin('discardDead', { key: 'm0', shown: again.shown })).toMatchObject({ discarded: 1 });
});

test('rows that were rejected after the list are neither discarded nor recycled with it', async () => {
  const { admin, send, sql, rows } = await setUp(SCHEMA, { type });
  await send([BAD]);
  const first = await admin('listRejected', {});
  await send([BAD]);
  expect(await admin('discardRejected', { shown: first.shown })).toEqual({ discarded: 1, unlisted: 1 });
  expect((await admin('listAudit', {})).entries[0]?.items).toMatchObject([{ id: 'm0', row: 1 }]);

  const { shown } = await admin('listRejected', {});
  await send([BAD]);
  await sql('alter table hits drop constraint hits_n_check');
  expect(await admin('recycleRejected', { type: 't', shown })).toMatchObject({ loaded: 1 });
  expect(await rows('select message_id from rowgate.rejected_rows')).toEqual(['m2']);
});

test('a row that has been mended since it was shown is not discarded', async () => {
  const { admin, send } = await setUp(SCHEMA, { type });
  await send([BAD]);
  const { id = '', shown } = (await admin('listRejected', {})).rows[0] ?? {};
  await admin('editRejected', { id, set: { n: '1' } });

  await expect(admin('discardRejected', { ids: [id], shown })).rejects.toThrow(CHANGED);
});

test('a purge erases nothing if it would erase more than was counted', async () => {
  const { admin, send, rows } = await setUp(SCHEMA, { type });
  await send([BAD]);
  const { shown } = await admin('purge', { ...SEARCH, dryRun: true });
  await send([BAD]);

  await expect(admin('purge', { ...SEARCH, shown })).rejects.toThrow(CHANGED);
  expect(await rows(DEAD)).toEqual(['m0', 'm1']);

  const again = await admin('purge', { ...SEARCH, dryRun: true });
  expect(await admin('purge', { ...SEARCH, shown: again.shown })).toMatchObject({ messages: 2 });
  expect((await admin('listAudit', {})).entries).toMatchObject([{ action: 'purge', items: { length: 2 } }]);
});
