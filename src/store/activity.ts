import type { Database } from '../postgres/database.js';
import { selectJson } from '../postgres/select-json.js';

export interface LiveWorker {
  readonly id: string;
  readonly host: string;
  readonly pid: number;
  readonly startedAt: string;
  readonly seenAt: string;
  /** It has missed several reports: it was killed, or it cannot reach the database. */
  readonly isSilent: boolean;
  /** Messages a second, for each type that it runs. */
  readonly rates: Readonly<Record<string, number>>;
  /** Why it is not ready. */
  readonly problems: readonly string[];
}

/** What all workers made of a type's messages in one bucket of time. A bucket with none is left out. */
export interface ActivityPoint {
  readonly type: string;
  /** From 0, the oldest. */
  readonly bucket: number;
  readonly succeeded: number;
  readonly retried: number;
  readonly dead: number;
}

export interface Activity {
  readonly from: string;
  readonly buckets: number;
  readonly bucketMinutes: number;
  readonly points: readonly ActivityPoint[];
}

const BUCKETS = 60;

/** A worker that stopped cleanly is gone at once. One that fell silent stays listed for ten minutes. */
export async function readWorkers(db: Database, silentAfterMs: number): Promise<LiveWorker[]> {
  return selectJson<LiveWorker>(
    db,
    `select id, host, pid, started_at as "startedAt", seen_at as "seenAt", rates, problems,
       seen_at < now() - interval '${silentAfterMs} ms' as "isSilent"
     from ${db.schema}.workers where seen_at > now() - interval '10 minutes' order by host, started_at`,
  );
}

export async function readActivity(db: Database, hours: number): Promise<Activity> {
  const bucketMinutes = (hours * 60) / BUCKETS;

  const [found] = await selectJson<Pick<Activity, 'from' | 'points'>>(
    db,
    `select start as "from", array(
       select to_json(point) from (
         select type, floor(date_part('epoch', minute - start) / 60 / $2::int) as bucket,
           sum(succeeded) as succeeded, sum(retried) as retried, sum(dead) as dead
         from ${db.schema}.activity where minute >= start group by 1, 2) point) as points
     from (select date_trunc('minute', now()) - make_interval(hours => $1, mins => -1) as start) period`,
    [hours, bucketMinutes],
  );
  return { ...(found as NonNullable<typeof found>), buckets: BUCKETS, bucketMinutes };
}
