import { expect, test } from 'vitest';
import { useWorkbench } from './support.js';

const bench = useWorkbench();
const kept = async () => (await bench.target.rows('select id from rowgate.workflow_runs order by id')).map(Number);

test.each([
  ['a variable', { sql: 'select 1' }, 'MIK'],
  ['a result', { sql: 'select reverse(:who) as who', params: { who: '$$who' } }, 'KIM'],
  ['an assignment', { assign: { who: 'LOWER($$who)' } }, 'mik'],
  ['an error', { sql: 'select reverse(:who)::int', params: { who: '$$who' } }, 'KIM'],
])('purge deletes the run that has the text in %s, and no other', async (_, task, search) => {
  const { run, admin } = await bench.define({ variables: { who: { default: 'x' } }, tasks: [{ name: 't', ...task }] });
  const [chosen, other] = [await run({ set: { who: 'MIK' } }), await run()];

  expect(await admin('purge', { search, dryRun: true })).toMatchObject({ runs: 1 });
  expect(await admin('purge', { search, type: 'another' })).toMatchObject({ runs: 0 });
  expect(await admin('purge', { search: 'settled' })).toMatchObject({ runs: 0 });
  expect(await kept()).toEqual([chosen.id, other.id]);

  await admin('purge', { search });
  expect(await kept()).toEqual([other.id]);
});

test('an inner run goes together with the run around it, and one that has not ended stays', async () => {
  const files = { 'workflows/i.yaml': { workflow: 'i', tasks: [{ name: 't', sql: "select 'Kim' as who" }] } };
  const { run, admin } = await bench.define({ tasks: [{ name: 'inner', workflow: 'i' }] }, { files });
  await run();
  const waiting = await admin('startRun', { workflow: 'w' });

  expect(await admin('purge', { search: 'Kim' })).toMatchObject({ runs: 1, underWay: 0 });
  expect(await admin('purge', { type: 'w' })).toMatchObject({ runs: 0, underWay: 1 });
  expect(await kept()).toEqual([waiting.id]);
});
