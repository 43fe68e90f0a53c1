import type { MessageType } from '../../definition/message-type.js';
import { Pipeline } from '../../pipeline/pipeline.js';
import type { Database } from '../../postgres/database.js';
import type { RejectedJob } from '../../store/rejections/rejections.js';
import { Rejections } from '../../store/rejections/rejections.js';
import type { Cause } from '../loads/causes.js';
import { recycleLoad } from './recycle-load.js';
import { recycleMessages } from './recycle-messages.js';
import { Recycling } from './recycling.js';
import { refreshRecycleKeys } from './rejected-input.js';

export interface RecycleOptions {
  /** Only these rejected rows. */
  readonly ids?: readonly string[] | undefined;
  /** Not the rows of the job with this key. */
  readonly exceptKey?: string | undefined;
  readonly signal?: AbortSignal | undefined;
}

export interface RecycleSummary {
  readonly status: 'success' | 'failed';
  readonly loaded: number;
  /** Those that ran and are still rejected. */
  readonly rejected: number;
  /** Those that did not run, and why not. */
  readonly skipped: number;
  readonly obstacles: readonly string[];
  readonly reason?: string | undefined;
  readonly causes: readonly Cause[];
}

/** Runs a type's rejected rows again, job by job, oldest first. Those that load leave the table. */
export async function recycle(db: Database, type: MessageType, options: RecycleOptions = {}): Promise<RecycleSummary> {
  const pipeline = new Pipeline(db, type);
  await pipeline.prepare();
  await refreshRecycleKeys(db, type);

  const recycling = new Recycling(pipeline, options.ids, options.signal);
  for await (const page of new Rejections(db, type.name).jobs(options.ids, options.exceptKey)) {
    if (options.signal?.aborted) break;
    await recycleInOrder(recycling, page);
  }

  const { loaded, rejected, skipped } = recycling;
  const obstacles = [...recycling.obstacles];
  const causes = recycling.causes.list();
  const reason =
    rejected > 0 ? `${rejected} of the recycled rows did not load. ${causes[0]?.message ?? ''}`.trim() : undefined;
  return { status: rejected > 0 ? 'failed' : 'success', loaded, rejected, skipped, obstacles, reason, causes };
}

/** Messages that follow one another share batches. Each load runs by itself, in its place. */
async function recycleInOrder(recycling: Recycling, jobs: readonly RejectedJob[]): Promise<void> {
  const messages: RejectedJob[] = [];

  for (const job of jobs) {
    if (job.load) {
      await recycleMessages(recycling, messages.splice(0));
      if (!recycling.signal?.aborted) await recycleLoad(recycling, job);
    } else {
      messages.push(job);
    }
  }
  await recycleMessages(recycling, messages);
}
