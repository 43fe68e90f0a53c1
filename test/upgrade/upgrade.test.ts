import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { openEmbeddedDatabase } from '../../src/embedded/embedded-database.js';
import { CLI_PATH, type RunningWorker, runCli, spawnWorker } from '../support/rowgate.js';
import { BROKERS, type Site } from '../support/site.js';
import { CRASHING, eventually, TRAIL, trailSite, trailType, untilRows } from '../worker/trail-site.js';
import { releasedCli } from './released-build.js';

const source = { fields: { k: 'text' } };
const retry = { attempts: 1000, delays: ['500ms'] };
const note = (name: string) => ({ name, insert: 'trail', set: { what: `k & ' ${name}'` } });
const findParent = { name: 'find', seek: 'parent', match: { k: 'k' }, on: { zero: { endJob: 'retry' } } };

/** Each but the first two is held up until its `k` has a parent. */
const TYPES = [
  trailType('plain'),
  { type: 'parent', source, steps: [{ name: 'add', insert: 'parent', set: { k: 'k' } }] },
  trailType('dead', { ifOrphan: 'failed' }),
  trailType('keyed', { ifOrphan: 'retry', key: "'all'", retry }),
  { type: 'half', source, retry, commit: 'step', steps: [note('first'), findParent, note('last')] },
  trailType('rows', { checks: [{ name: 'known', references: 'parent', match: { k: 'k' } }] }),
];
const PARENTS = ['dead', 'key 1', 'key 2', 'half', 'row'];
const APPLIED = ['dead', 'done', 'half first', 'half last', 'key 1', 'key 2', 'queued', 'row'];

const LOAD = {
  type: 'load',
  source: { fields: { n: 'integer' } },
  steps: [
    { name: 'crash', script: 'crash', when: 'n = 500' },
    { name: 'add', insert: 'loaded', set: { n: 'n' } },
  ],
};
const TELL = { type: 'tell', source, steps: [{ name: 'tell', publish: 'plain', body: { k: 'k' } }] };
const WORKFLOW = {
  workflow: 'w',
  queue: `w\${QUEUE_SUFFIX}`,
  tasks: [
    { name: 'first', sql: "insert into trail (what) values ('task first')" },
    { name: 'crash', script: 'crash', after: ['first'] },
    { name: 'last', sql: "insert into trail (what) values ('task last')", after: ['crash'] },
  ],
};
const FILES = {
  'config/extensions.js': CRASHING,
  'config/workflows/w.yaml': JSON.stringify(WORKFLOW),
  'numbers.csv': ['n', ...Array.from({ length: 500 }, (_, n) => n + 1)].join('\n'),
  'told.json': '{"k":"told"}',
};

let released: string;
beforeAll(async () => {
  released = await releasedCli();
}, 300_000);

/** The commands of one build. */
function commandsOf(site: Site, cliPath: string) {
  const cli = (args: string, input?: string, env = {}) =>
    runCli(args.split(' '), { cwd: site.dir, cliPath, input, env: { ...site.env, ...env } });

  return {
    cli,

    async publish(type: string, keys: string[]): Promise<void> {
      if (site.env.BROKER_URL)
        return site.publish(
          type,
          keys.map((k) => ({ id: k, body: { k } })),
        );
      const input = keys.map((k) => JSON.stringify({ k })).join('\n');
      await cli(keys.length === 1 ? `publish ${type} --id ${keys[0]}` : `publish ${type}`, input);
    },

    async start(command: 'worker' | 'dev') {
      const worker = await spawnWorker([command], { cwd: site.dir, env: site.env, cliPath });
      onTestFinished(async () => void (await worker.kill()));
      await worker.untilReady();
      return worker;
    },
  };
}

/** Each type and state that has messages in Postgres which are still to be resolved. */
async function unresolved({ url }: RunningWorker): Promise<string[] | undefined> {
  const metrics = await (await fetch(`${url}/metrics`)).text();
  if (!metrics.includes('rowgate_server_up{server="postgres"} 1')) return undefined;

  const gauges = metrics.matchAll(/^rowgate_(dead|retrying|waiting)_\w+\{type="(\w+)"\} [1-9]/gm);
  return [...gauges].map(([, state, type]) => `${type} ${state}`).sort();
}

async function leaveMessages(site: Site, command: 'worker' | 'dev'): Promise<void> {
  const { cli, publish, start } = commandsOf(site, released);
  const worker = await start(command);

  await publish('plain', ['done']);
  await Promise.all([
    publish('dead', ['dead']),
    publish('keyed', ['key 1', 'key 2']),
    publish('half', ['half']),
    publish('rows', ['row']),
  ]);
  await eventually(() => unresolved(worker)).toEqual([
    'dead dead',
    'half retrying',
    'keyed retrying',
    'keyed waiting',
    'rows dead',
  ]);

  await cli('disable plain');
  await publish('plain', ['queued']);
  expect(await worker.stop()).toBe(0);
}

async function resolveMessages(site: Site, command: 'worker' | 'dev') {
  const { cli, publish, start } = commandsOf(site, CLI_PATH);
  const worker = await start(command);

  // BullMQ drops a job whose id it still has, so only the other queues can deliver this copy.
  await Promise.all([publish('plain', ['done']), publish('parent', PARENTS), cli('enable plain')]);
  await eventually(() => unresolved(worker)).toEqual(['dead dead', 'rows dead']);
  await Promise.all([cli('dead replay --type dead'), cli('recycle rows')]);
  await eventually(() => unresolved(worker)).toEqual([]);
  return worker;
}

test.each(BROKERS)('what the last release left in Postgres and on %s carries on', async (broker) => {
  const site = await trailSite({ broker, types: [...TYPES, LOAD, TELL], files: FILES });
  await site.sql('create table loaded (n int)');
  site.queue('w');
  await leaveMessages(site, 'worker');

  const { cli } = commandsOf(site, released);
  const crashing = ['run load numbers.csv --id numbers', 'run w'].map((args) => cli(args, undefined, { CRASH: '1' }));
  await Promise.all([...crashing, cli('run tell told.json', undefined, { BROKER_URL: undefined })]);
  const left = `select (select max(version) from rowgate.migrations), (select count(*) from rowgate.outbox),
    (select count(*) > 0 from rowgate.journal), (select count(*) between 1 and 499 from loaded)`;
  expect(await site.rows(left)).toEqual([['5', '1', 't', 't']]);
  await site.sql("update rowgate.workflow_runs set held_until = '-infinity'");

  await resolveMessages(site, 'worker');
  expect(await site.cli(['run', 'load', 'numbers.csv', '--id', 'numbers'])).toMatchObject({ code: 0 });

  await untilRows(site, 'select what from trail order by what collate "C"', [
    ...APPLIED,
    'task first',
    'task last',
    'told',
  ]);
  await untilRows(site, "select what from trail where what like 'key%' order by n", ['key 1', 'key 2']);
  await untilRows(site, 'select count(*), count(distinct n) from loaded', ['500 500']);
});

test('the dev folder of the last release carries on', async () => {
  const site = await trailSite({ types: TYPES, env: { DATABASE_URL: undefined } });
  await leaveMessages(site, 'dev');
  expect(await (await resolveMessages(site, 'dev')).stop()).toBe(0);

  const { db, close } = await openEmbeddedDatabase(join(site.dir, '.rowgate/postgres'), 'rowgate');
  onTestFinished(close);
  expect((await db.query(TRAIL)).rows.map(({ what }) => what).sort()).toEqual(APPLIED);
});
