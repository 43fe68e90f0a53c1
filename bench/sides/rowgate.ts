import { connect } from 'amqplib';
import { delayQueue } from '../../src/transports/rabbitmq/topology.js';
import type { Options } from '../options.js';
import { RETRY_DELAY_SECONDS, TYPE } from '../workloads/workload.js';
import { publishToBroker, type Side } from './side.js';

export function nodeArgsFor({ profile }: Options): string[] {
  return profile ? ['--cpu-prof', `--cpu-prof-dir=${process.cwd()}`] : [];
}

/** The built worker, with default settings. */
export const rowgate: Side = {
  name: 'rowgate',
  usesBroker: true,
  // The limit on age leaves out the ids that a measurement has put on record beforehand.
  successes: `
    select updated_at as at from rowgate.messages
    where type = '${TYPE}' and status = 'succeeded' and updated_at > now() - interval '1 hour'`,

  async prepare(site) {
    const { code, stderr } = await site.cli(['migrate']);
    if (code !== 0) throw new Error(`rowgate migrate failed:\n${stderr}`);
  },

  enqueue: publishToBroker,

  start: ({ site, workload, options, databaseUrl }) =>
    site.startWorker({
      env: {
        DATABASE_URL: databaseUrl,
        ROWGATE_CONNECTIONS: workload.connections?.toString(),
      },
      nodeArgs: nodeArgsFor(options),
      ready: false,
    }),

  async retrying(site) {
    return Number(await site.rows(`select count(*) from rowgate.messages where status = 'retrying'`));
  },

  async cleanUp(site) {
    const url = site.env.BROKER_URL as string;
    if (!url.startsWith('amqp')) return;

    const connection = await connect(url);
    const channel = await connection.createChannel();
    await channel.deleteQueue(delayQueue(site.queue(TYPE), RETRY_DELAY_SECONDS * 1000).name);
    await connection.close();
  },
};
