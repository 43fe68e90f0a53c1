import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { type LocalServer, startLocalServer } from '../../test/support/launch/local-server.js';
import { BROKERS, type BrokerKind, openProducer, SERVER_OF } from '../../test/support/producer.js';
import type { RunningWorker } from '../../test/support/rowgate.js';
import { createSite, type Site } from '../../test/support/site.js';
import { until } from '../../test/support/wait.js';
import { checkRows } from '../measure/check-result.js';
import { printRun } from '../report.js';
import { type Context, type Finding, type Suite, under } from '../suite.js';

/** Of each type, at each failure. */
const MESSAGES = 100;
/** Long enough that a worker with no database lets go of its queues, and has to attach again. */
const OUTAGE_MS = 7000;

const SCHEMA = `
  create table applied (id text);
  create table gate ();
  create function pass_gate() returns trigger language plpgsql as $$ begin lock gate in share mode; return null; end $$;
  create trigger pass_gate after insert on applied execute function pass_gate()`;

/** An ordered queue has to change hands, which can take longer. */
const TYPES = [{ type: 'plain' }, { type: 'ordered', key: 'id' }].map((keys) => ({
  ...keys,
  source: { fields: { id: 'text' } },
  steps: [{ name: 'add', insert: 'applied', set: { id: 'id' } }],
}));

interface Scene {
  readonly kind: BrokerKind;
  readonly postgres: LocalServer;
  readonly broker: LocalServer;
  readonly site: Site;
  /** The ids of all that has been published. */
  readonly sent: string[];
}

interface Failure {
  readonly name: string;
  readonly limitSeconds: number;
  /** Resolves to the seconds that the recovery took. */
  cause(scene: Scene, worker: RunningWorker): Promise<number>;
}

const FAILURES: readonly Failure[] = [
  { name: 'Postgres restart', limitSeconds: 5, cause: restartPostgres },
  { name: 'broker restart', limitSeconds: 5, cause: restartBroker },
  { name: 'killed worker', limitSeconds: 10, cause: killWorker },
];

/** It stops its servers, so it never uses those that the environment names. */
export const recovery: Suite = {
  name: 'recovery',
  measurements: BROKERS.map((kind) => ({
    name: `recovery-${kind}`,
    measure: (context) => withScene(kind, (scene) => timeFailures(context, scene)),
  })),
};

async function timeFailures({ options }: Context, scene: Scene): Promise<Finding[]> {
  const findings: Finding[] = [];

  for (const { name, limitSeconds, cause } of FAILURES) {
    const times: number[] = [];
    while (times.length < options.runs) {
      const worker = await scene.site.startWorker();
      const seconds = await cause(scene, worker);
      await worker.stop();

      printRun(`${seconds.toFixed(2)} s`, name);
      times.push(seconds);
    }
    findings.push(under(`recovery on ${scene.kind}: ${name}, slowest run`, Math.max(...times), limitSeconds, ' s'));
  }

  await checkRows(scene.site, 'rowgate', [{ query: 'table applied', rows: scene.sent.map((id) => [id]) }]);
  return findings;
}

async function restartPostgres(scene: Scene): Promise<number> {
  await scene.postgres.stop();
  await publish(scene);
  await sleep(OUTAGE_MS);
  await scene.postgres.start();
  return secondsUntilApplied(scene);
}

/** The time includes publishing, which cannot begin until the broker is back. */
async function restartBroker(scene: Scene): Promise<number> {
  await scene.broker.stop();
  await sleep(OUTAGE_MS);
  await scene.broker.start();
  return secondsUntilApplied(scene, () => publish(scene));
}

/** A lock on the gate keeps the worker in the middle of its batches until it is killed. */
async function killWorker(scene: Scene, worker: RunningWorker): Promise<number> {
  const { site } = scene;
  const locker = new pg.Client(site.database.url).on('error', () => {});
  await locker.connect();
  await locker.query('begin; lock gate');

  await publish(scene);
  const blocked = `select from pg_stat_activity where wait_event_type = 'Lock'`;
  await until('each type has a batch under way', async () => (await site.rows(blocked)).length === TYPES.length);
  const survivor = await site.startWorker();

  const seconds = await secondsUntilApplied(scene, () => worker.kill().then(() => locker.end()));
  await survivor.stop();
  return seconds;
}

async function secondsUntilApplied({ site, sent }: Scene, first?: () => Promise<void>): Promise<number> {
  const startedAt = performance.now();
  await first?.();
  await until('every message is applied', async () => (await site.rows('select from applied')).length >= sent.length);
  return (performance.now() - startedAt) / 1000;
}

/** On a connection of its own, since none outlasts a restart. */
async function publish({ kind, broker, site, sent }: Scene): Promise<void> {
  const producer = await openProducer(kind, broker.url);

  for (const { type } of TYPES) {
    const ids = Array.from({ length: MESSAGES }, (_, index) => `m${sent.length + index}`);
    const messages = ids.map((id) => ({ id, body: { id } }));
    await producer.publish(site.queue(type), messages);
    sent.push(...ids);
  }
  await producer.close();
}

async function withScene<Result>(kind: BrokerKind, use: (scene: Scene) => Promise<Result>): Promise<Result> {
  const postgres = await startLocalServer('postgres');
  let broker: LocalServer | undefined;
  let site: Site | undefined;

  try {
    broker = await startLocalServer(SERVER_OF[kind]);
    const servers = { postgres: postgres.url, [SERVER_OF[kind]]: broker.url };
    site = await createSite({ broker: kind, servers, schema: SCHEMA, types: TYPES });
    return await use({ kind, postgres, broker, site, sent: [] });
  } finally {
    // A run that failed may have left a server stopped.
    await site?.remove().catch(() => {});
    await Promise.all([postgres.remove(), broker?.remove()]);
  }
}
