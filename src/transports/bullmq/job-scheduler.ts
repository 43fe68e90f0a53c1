import type { JobSchedulerJobOptions, RepeatOptions } from 'bullmq';
import type { RedisConnection } from './connection.js';
import { REPEAT } from './scripts/repeat.js';
import type { JobHead } from './scripts/take.js';

/** The options of a job that `add` was given `repeat` for, in BullMQ 4 or 5. */
interface RepeatableOptions {
  readonly prevMillis: number;
  readonly repeat: RepeatOptions & { readonly cron?: string; readonly count?: number; readonly offset?: number };
}

/** In BullMQ, the worker that takes a repeating job is the one that adds the next. */
export async function scheduleNext(connection: RedisConnection, queueName: string, head: JobHead): Promise<void> {
  const [jobId, , , , , options, seriesKey] = head;
  if (!seriesKey || !options) return;

  const client = await connection.client();
  const prefix = connection.keyPrefix(queueName);
  const [[iterations, template], data] = await Promise.all([
    client.hmget(`${prefix}repeat:${seriesKey}`, 'ic', 'data'),
    client.hget(prefix + jobId, 'data'),
  ]);

  // A job scheduler counts its jobs, and makes each from its template, which it leaves out if the data is `{}`.
  const isScheduler = iterations !== null && (template !== null || data === '{}');
  if (isScheduler) await advanceScheduler(connection, queueName, jobId, seriesKey);
  else await repeatJob(connection, queueName, jobId, seriesKey, JSON.parse(options));
}

async function advanceScheduler(
  connection: RedisConnection,
  queueName: string,
  jobId: string,
  schedulerId: string,
): Promise<void> {
  const { Queue } = await import('bullmq');
  const queue = new Queue(queueName, {
    connection: await connection.client(),
    prefix: connection.prefix,
    skipMetasUpdate: true,
  });
  // The call that failed rejects with the same error.
  queue.on('error', () => {});

  try {
    const job = await queue.getJob(jobId);
    const repeat = (job?.opts as JobSchedulerJobOptions | undefined)?.repeat;
    if (!job || !repeat) return;

    const scheduler = await queue.jobScheduler;
    const options = { override: false, producerId: jobId };
    await scheduler.upsertJobScheduler(schedulerId, repeat, job.name, job.data, job.opts, options);
  } finally {
    await queue.close();
  }
}

/** BullMQ 6 has no code for these. The producer finds a series' job, to remove it, by the time at the end of its id. */
async function repeatJob(
  connection: RedisConnection,
  queueName: string,
  jobId: string,
  seriesKey: string,
  options: RepeatableOptions,
): Promise<void> {
  const { repeat, prevMillis } = options;
  const count = (repeat.count ?? 0) + 1;
  if (count > (repeat.limit ?? count)) return;

  const { getNextMillis } = await import('bullmq');
  const now = Date.now();
  const pattern = repeat.pattern ?? repeat.cron;
  const nextMillis = getNextMillis(Math.max(now, prevMillis), { ...repeat, ...(pattern && { pattern }) });
  if (!nextMillis || (repeat.endDate && nextMillis > new Date(repeat.endDate).getTime())) return;

  const nextId = jobId.replace(/\d+$/, String(nextMillis));
  const delay = Math.max(nextMillis + (repeat.offset ?? 0) - now, 0);
  const next = {
    ...options,
    repeat: { ...repeat, count },
    jobId: nextId,
    delay,
    timestamp: now,
    prevMillis: nextMillis,
  };
  const args = [seriesKey, jobId, prevMillis, nextId, nextMillis, delay, JSON.stringify(next)];
  await connection.run(REPEAT, queueName, args);
}
