import type { Config } from '../../definition/config.js';
import type { MessageType } from '../../definition/message-type.js';
import { Pipeline } from '../../pipeline/pipeline.js';
import type { Database } from '../../postgres/database.js';
import type { Cause } from '../loads/causes.js';
import { recycleLoad } from './recycle-load.js';
import { recycleMessages } from './recycle-messages.js';
import { Recycling, type RejectedJob } from './recycling.js';
import { refreshRecycleKeys } from './rejections.js';

const PAGE_JOBS = 2000;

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
  /**
   * Those that did not run: a worker is about to run their message, they changed just then, or their load was refused
   * as a whole or began at a step that has gone.
   */
  readonly skipped: number;
  readonly reason?: string | undefined;
  readonly causes: readonly Cause[];
}

/** Runs a type's rejected rows again, job by job, oldest first. Those that load leave the table. */
export async function recycle(
  db: Database,
  _config: Config,
  type: MessageType,
  options: RecycleOptions = {},
): Promise<RecycleSummary> {
  const pipeline = new Pipeline(db, type);
  await pipeline.prepare();
  await refreshRecycleKeys(db, type);

  const recycling = new Recycling(pipeline, options.ids, options.signal);
  for await (const page of rejectedJobs(db, type, options)) {
    if (options.signal?.aborted) break;
    await recycleInOrder(recycling, page);
  }

  const { loaded, rejected, skipped } = recycling;
  const causes = recycling.causes.list();
  const reason =
    rejected > 0 ? `${rejected} of the recycled rows did not load. ${causes[0]?.message ?? ''}`.trim() : undefined;
  return { status: rejected > 0 ? 'failed' : 'success', loaded, rejected, skipped, reason, causes };
}

/** Messages share batches as far as no load stands between them. */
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

/** A row that is rejected again gets a new id, and so is not met twice. */
async function* rejectedJobs(db: Database, type: MessageType, options: RecycleOptions): AsyncIterable<RejectedJob[]> {
  const { schema } = db;
  const { rows: ends } = await db.query<{ last: string | null }>(`select max(id) as last from ${schema}.rejections`);

  for (let after = '0'; ; ) {
    const { rows } = await db.query<RejectedJob & { first: string }>(
      `select key, first, count, (select json_build_object('status', status, 'source', source, 'firstStep', first_step)
         from ${schema}.load_records load where load.type = $1 and load.key = jobs.key) as load,
         coalesce((select octet_length(body) from ${schema}.message_records r
           where r.type = $1 and r.key = jobs.key), 0) as bytes
       from (
         select key, min(id) as first, count(*)::int as count from ${schema}.rejections
         where type = $1 and ($3::bigint[] is null or id = any ($3)) and key is distinct from $4
         group by key having min(id) > $5 and min(id) <= $2 order by 2 limit ${PAGE_JOBS}
       ) jobs order by first`,
      [type.name, ends[0]?.last, options.ids, options.exceptKey, after],
    );
    yield rows;

    const last = rows[PAGE_JOBS - 1];
    if (!last) return;
    after = last.first;
  }
}
