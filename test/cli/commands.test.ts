import { afterAll, beforeAll, expect, test } from 'vitest';
import { createSite, type Site } from '../support/site.js';
import { trailSite, trailType, untilRows } from '../worker/trail-site.js';

const NO_SERVERS = { DATABASE_URL: undefined, BROKER_URL: undefined };

let bare: Site;

beforeAll(async () => {
  bare = await createSite({ types: [trailType('order.placed')] });
});

afterAll(() => bare.remove());

test.each([
  [['worker'], NO_SERVERS, 'DATABASE_URL is not set'],
  [['worker'], {}, 'BROKER_URL is not set'],
  [['status'], NO_SERVERS, '`rowgate dev` is not running'],
  [['disable', 'order.plased'], {}, 'Did you mean "order.placed"?'],
  [['dead', 'replay', '--all', '--rate', '0'], {}, 'above 0'],
  [['publish', 'order.placed', 'absent.json'], {}, 'absent.json cannot be read'],
  [['statsu'], {}, 'unknown command'],
])('%j with %j exits 2 and says why', async (args, env, complaint) => {
  expect(await bare.cli(args, { env })).toMatchObject({ code: 2, stderr: expect.stringContaining(complaint) });
});

test('validate needs no database, and checks the tables if there is one', async () => {
  const without = await bare.cli(['validate', '--json'], { env: NO_SERVERS });
  expect([without.code, JSON.parse(without.stdout)]).toMatchObject([0, { valid: true, tablesChecked: false }]);

  expect(await bare.cli(['validate'])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/order\.placed\.yaml:\d+:\d+ .*trail/),
  });
});

test('an operator publishes, finds the dead letter, mends its cause and replays it', async () => {
  const site = await trailSite({ broker: 'bullmq', types: [trailType('t', { ifOrphan: 'failed' })] });
  await site.sql("insert into parent values ('a')");

  expect((await site.cli(['publish', 't'], { input: '{"k":"never"}\n{"k":' })).code).toBe(2);
  const published = await site.cli(['publish', 't', '--json'], { input: '{"k":"a"}\n{"k":"b\\u001b[2J"}\n' });
  const { ids } = JSON.parse(published.stdout);

  await site.startWorker();
  await untilRows(site, 'select status from rowgate.messages order by 1', ['dead', 'succeeded']);

  const [status, listed] = await Promise.all([site.cli(['status', '--json']), site.cli(['dead', 'list'])]);
  expect(JSON.parse(status.stdout).types).toMatchObject([{ type: 't', enabled: true, dead: 1, queued: 0 }]);
  expect(listed.stdout).toContain(ids[1]);
  expect(listed.stdout).toContain('No b\\u001b[2J');

  await site.sql('insert into parent values ($1)', ['b\u001b[2J']);
  expect((await site.cli(['dead', 'replay', '--id', ids[1]])).code).toBe(0);
  await untilRows(site, 'select status from rowgate.messages', ['succeeded', 'succeeded']);
  expect((await site.cli(['dead', 'replay', '--id', ids[1]])).code).toBe(1);
});
