import { once } from 'node:events';
import { Worker } from 'bullmq';
import { Redis } from 'ioredis';
import { openApplier } from './apply.js';
import { readSettings } from './settings.js';

const settings = readSettings();
const applier = openApplier(settings);
const connection = new Redis(settings.brokerUrl, { maxRetriesPerRequest: null });

const worker = new Worker(settings.queue, (job) => applier.apply(job.id as string, job.data), {
  connection,
  // More jobs than connections, so that none stands idle while Redis completes a job.
  concurrency: settings.concurrency * 2,
  removeOnComplete: { count: 0 },
});

await once(process, 'SIGTERM');
await worker.close();
await Promise.all([connection.quit(), applier.close()]);
