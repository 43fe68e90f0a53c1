import type { JobSchedulerJobOptions } from 'bullmq';
import type { RedisConnection } from './connection.js';
import type { JobHead } from './scripts/take.js';

/** In BullMQ, the worker that takes a job from a job scheduler is the one that adds the scheduler's next job. */
export async function scheduleNext(connection: RedisConnection, queueName: string, head: JobHead): Promise<void> {
  const [jobId, , , , , , schedulerId] = head;
  if (!schedulerId) return;

  const { Queue } = await import('bullmq');
  const queue = new Queue(queueName, { connection: await connection.client(), skipMetasUpdate: true });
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
