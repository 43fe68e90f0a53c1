import { fileURLToPath } from 'node:url';
import { createTransactionCompletionSchemaPG, createTransactionCompletionTablePG } from '@dbos-inc/dbos-sdk/datasource';
import { makeWorkerUtils, runMigrations } from 'graphile-worker';
import { startDaemon } from '../../test/support/launch/daemon.js';
import { ID_TABLE } from '../baselines/apply.js';
import { quietLogger } from '../baselines/quiet-logger.js';
import type { Settings } from '../baselines/settings.js';
import { TYPE } from '../workloads/workload.js';
import { inChunks, publishToBroker, type Side, type Start, type Worker } from './side.js';

const SUCCESSES = 'select handled_at as at from handled_messages';
const RETRY_QUEUE = 'retry';
const GRAPHILE_CONCURRENCY = 8;
const BATCHES_AT_ONCE = 2;

export const handWritten: Side = {
  name: 'hand-written',
  usesBroker: true,
  successes: SUCCESSES,
  prepare: async (site) => void (await site.sql(ID_TABLE)),
  enqueue: publishToBroker,
  start: (start) => startBaseline(start.workload.broker, start, start.workload.concurrency),
  retrying: (site) => site.waiting(RETRY_QUEUE),
};

/** Batches in set-based SQL, for the order flow on RabbitMQ only. */
export const handTuned: Side = {
  ...handWritten,
  name: 'hand-tuned',
  start: (start) => startBaseline('hand-tuned', start, BATCHES_AT_ONCE),
};

/** A DBOS workflow for each message from RabbitMQ, around the hand-written handler. */
export const dbos: Side = {
  ...handWritten,
  name: 'dbos',
  successes: 'select to_timestamp(created_at / 1000.0) as at from dbos.transaction_completion',

  async prepare(site) {
    await site.sql(createTransactionCompletionSchemaPG('dbos'));
    await site.sql(createTransactionCompletionTablePG('dbos'));
  },

  start: (start) => startBaseline('dbos', start, start.workload.concurrency),
};

/** Graphile Worker around the hand-written handler. */
export const graphile: Side = {
  name: 'graphile',
  usesBroker: false,
  successes: SUCCESSES,

  async prepare(site) {
    await site.sql(ID_TABLE);
    await runMigrations({ connectionString: site.database.url, logger: quietLogger });
  },

  async enqueue(site, messages) {
    const utils = await makeWorkerUtils({ connectionString: site.database.url, logger: quietLogger });
    for (const chunk of inChunks(messages)) {
      await utils.addJobs(chunk.map((message) => ({ identifier: 'handle', payload: message })));
    }
    await utils.release();
    await site.sql('analyze graphile_worker._private_jobs');
  },

  start: (start) => startBaseline('graphile', start, GRAPHILE_CONCURRENCY),

  async retrying(site) {
    return Number(await site.rows('select count(*) from graphile_worker.jobs where last_error is not null'));
  },
};

async function startBaseline(program: string, start: Start, concurrency: number): Promise<Worker> {
  const { site, workload, options, databaseUrl } = start;
  const settings: Settings = {
    workload: workload.name,
    databaseUrl,
    remoteUrl: site.env.CRM_URL,
    brokerUrl: site.env.BROKER_URL as string,
    queue: site.queue(TYPE),
    retryQueue: site.queue(RETRY_QUEUE),
    concurrency: options.concurrency ?? concurrency,
  };

  const daemon = await startDaemon({
    file: process.execPath,
    args: ['--import', 'tsx', fileURLToPath(new URL(`../baselines/${program}-worker.ts`, import.meta.url))],
    options: { env: { ...process.env, BASELINE_SETTINGS: JSON.stringify(settings) } },
  });
  return Object.assign(daemon, { stop: () => daemon.end('SIGTERM') });
}
