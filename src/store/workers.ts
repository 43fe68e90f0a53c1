import { hostname } from 'node:os';
import type { Database } from '../postgres/database.js';
import { classify } from '../postgres/error-class.js';
import { selectJson } from '../postgres/select-json.js';

const HISTORY = "interval '25 hours'";

/** What a worker has made of a type's messages since its last report. */
export type ActivityTally = Record<'succeeded' | 'retry' | 'dead', number> & { readonly type: string };

/** A type that a worker cannot run. */
export interface Hold {
  readonly type: string;
  readonly reason: string;
  /** Those that the worker has taken from the broker, which no longer counts them as ready. */
  readonly messages: number;
}

export interface WorkerReport {
  readonly id: string;
  readonly startedAt: Date;
  readonly tallies: readonly ActivityTally[];
  /** Messages a second, by type. */
  readonly rates: Readonly<Record<string, number>>;
  readonly problems: readonly string[];
  readonly holds: readonly Hold[];
  /** By queue. */
  readonly routings: Readonly<Record<string, string>>;
}

/** Writes `workers` and `activity`. Types are counted in order, so that two workers cannot wait for each other. */
export async function reportWorker(db: Database, report: WorkerReport): Promise<void> {
  const { tallies, rates, problems, routings, holds } = report;
  const json = [tallies, rates, problems, routings, holds].map((part) => JSON.stringify(part));

  await db.query(
    `with counted as (
       insert into ${db.schema}.activity as a (minute, type, succeeded, retried, dead)
       select date_trunc('minute', now()), * from json_to_recordset($1) as t (type text, succeeded int, retry int, dead int)
       order by type
       on conflict (minute, type) do update set succeeded = a.succeeded + excluded.succeeded,
         retried = a.retried + excluded.retried, dead = a.dead + excluded.dead)
     insert into ${db.schema}.workers (rates, problems, routings, holds, id, host, pid, started_at, seen_at)
     values ($2, $3, $4, $5, $6, $7, $8, $9, now())
     on conflict (id) do update set seen_at = now(), rates = excluded.rates, problems = excluded.problems,
       holds = excluded.holds`,
    [...json, report.id, hostname(), process.pid, report.startedAt],
  );
}

export async function removeWorker(db: Database, id: string): Promise<void> {
  await db.query(`delete from ${db.schema}.workers where id = $1`, [id]);
}

export async function purgeWorkers(db: Database): Promise<void> {
  await db.query(
    `with gone as (delete from ${db.schema}.workers where seen_at < now() - ${HISTORY})
     delete from ${db.schema}.activity where minute < now() - ${HISTORY}`,
  );
}

/** Whether a worker has reported, this recently, that it handles messages of one of the types. */
export async function isAnyWorkerBusy(db: Database, types: readonly string[], withinMs: number): Promise<boolean> {
  const { rowCount } = await db.query(
    `select from ${db.schema}.workers, unnest($1::text[]) type
     where seen_at > now() - interval '${withinMs} ms' and (rates ->> type)::float8 > 0 limit 1`,
    [types],
  );
  return rowCount > 0;
}

/** Whether a worker of release 0.1.0, which reports no routings, has been heard of lately. The schema need not be there. */
export async function hasOldWorkers(db: Database): Promise<boolean> {
  try {
    const { rowCount } = await db.query(
      `select from ${db.schema}.workers w
       where to_jsonb(w) ->> 'routings' is null and seen_at > now() - interval '10 minutes' limit 1`,
    );
    return rowCount > 0;
  } catch (error) {
    if (classify(error) === 'mismatch') return false;
    throw error;
  }
}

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
  readonly holds: readonly Hold[];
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
       coalesce(nullif(to_jsonb(w) -> 'holds', 'null'), '[]') as holds, seen_at < now() - interval '${silentAfterMs} ms' as "isSilent"
     from ${db.schema}.workers w where seen_at > now() - interval '10 minutes' order by host, started_at`,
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
