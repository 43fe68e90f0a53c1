import type { NotifyEvent } from '../definition/notify.js';
import type { Queryable } from '../postgres/connection.js';
import type { Database } from '../postgres/database.js';
import { selectJson } from '../postgres/select-json.js';

/** What has happened of one cause since a receiver was last told of it. */
export interface Incident {
  readonly event: NotifyEvent;
  /** Unique among all events. */
  readonly cause: string;
  /** A type or a workflow. */
  readonly type: string;
  /** A step or a task. */
  readonly step: string | null;
  readonly count: number;
  /** The time of the latest occurrence. */
  readonly at: string;
  /** The latest run that failed. */
  readonly run: number | null;
}

const QUIET = "interval '5 minutes'";
/** Nobody is told of what is older, so a row of `notifications` is of no use after this. */
const RECENT = "interval '1 day'";
const MOST_AT_ONCE = 20;

/** The table `notifications`, for one receiver. A row says up to when it has been told of a cause, and when it may be next. */
export class Notifications {
  private readonly table: string;

  constructor(
    private readonly db: Database,
    private readonly receiver: string,
  ) {
    this.table = `${db.schema}.notifications`;
  }

  /**
   * What the receiver should be told now, oldest first.
   * @param held the types that this worker holds, each with the time since when
   * @param except a type that is not spoken of
   */
  due(
    events: readonly NotifyEvent[],
    held: ReadonlyMap<string, Date>,
    except: string | undefined,
  ): Promise<Incident[]> {
    const { schema } = this.db;
    const dead = `${schema}.message_records where status = 'dead'`;
    // While a cause is quiet this is infinity, so that nothing of it is counted.
    const since = (cause: string) => `greatest(now() - ${RECENT}, (
      select case when next_at > now() then 'infinity' else told_until end from ${this.table} n
      where receiver = $1 and n.cause = ${cause}))`;

    // The newest letter of each cause is one step in an index. Letters that failed at no step count as one cause, since
    // a producer words their reasons, and could make any number of causes.
    return selectJson(
      this.db,
      `with recursive newest as (
         (select cause, updated_at, type, step from ${dead} and 'dead' = any ($2) order by cause desc, updated_at desc limit 1)
         union all
         select next.* from newest, lateral (select cause, updated_at, type, step from ${dead} and cause < newest.cause
           order by cause desc, updated_at desc limit 1) next),
       letters as (select *, 'dead ' || case when step is null then 'in ' || type else cause::text end as name from newest),
       incidents (event, cause, type, step, count, at, run) as (
         select 'dead', name, type, min(step), sum(fresh.count), max(fresh.at), null::bigint from letters, lateral (
           select count(*), max(updated_at) as at from ${dead} and cause = letters.cause and updated_at > ${since('name')}) fresh
         where fresh.count > 0 group by name, type
         union all
         select 'disabled', 'disabled ' || type, type, (
           select step from ${schema}.message_records r
           where status = 'waiting' and r.type = t.type collate "C" and updated_at >= changed_at order by updated_at limit 1),
           1, changed_at, null
         from ${schema}.message_types t where not enabled and changed_at > ${since("'disabled ' || t.type")}
         union all
         select 'held', 'held ' || type, type, null, 1, at, null from unnest($3::text[], $4::timestamptz[]) as h (type, at)
         where at > ${since("'held ' || h.type")}
         union all
         select 'runFailed', 'runFailed ' || workflow, workflow, (
           select min(task) from ${schema}.task_records where run_id = run and state ->> 'status' = 'FAILED'), count, at, run
         from (
           select workflow, count(*), max(ended_at) as at, (array_agg(id order by ended_at desc))[1] as run
           from ${schema}.workflow_runs w
           where 'runFailed' = any ($2) and status = 'FAILED' and parent_id is null and ended_at > now() - ${RECENT}
             and ended_at > ${since("'runFailed ' || w.workflow")}
           group by workflow) failed)
       select * from incidents where event = any ($2) and type is distinct from $5 order by at limit ${MOST_AT_ONCE}`,
      [this.receiver, events, [...held.keys()], [...held.values()], except ?? null],
    );
  }

  /** Leaves an incident to this worker for a time. False if another has it, or has told of it. */
  async take({ cause, at }: Incident, forMs: number, db: Queryable = this.db): Promise<boolean> {
    const { rowCount } = await db.query(
      `insert into ${this.table} as n (receiver, cause, next_at) values ($1, $2, now() + $4 * interval '1 ms')
       on conflict (receiver, cause) do update set next_at = excluded.next_at where n.next_at <= now() and n.told_until < $3`,
      [this.receiver, cause, at, forMs],
    );
    return rowCount === 1;
  }

  async markTold({ cause, at }: Incident, db: Queryable = this.db): Promise<void> {
    await db.query(
      `update ${this.table} set told_until = $3, next_at = now() + ${QUIET}, failures = 0 where receiver = $1 and cause = $2`,
      [this.receiver, cause, at],
    );
  }

  /** The wait before the next try doubles, from a second up to the quiet time. */
  async markFailed({ cause }: Incident, leastWaitMs: number): Promise<void> {
    await this.db.query(
      `update ${this.table} set failures = failures + 1,
         next_at = now() + least(greatest(2 ^ least(failures, 10) * 1000, $3) * interval '1 ms', ${QUIET})
       where receiver = $1 and cause = $2`,
      [this.receiver, cause, Math.min(leastWaitMs, 86_400_000)],
    );
  }
}

export async function purgeNotifications(db: Database): Promise<void> {
  await db.query(`delete from ${db.schema}.notifications where next_at < now() - ${RECENT}`);
}
