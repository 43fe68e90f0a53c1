import { UsageError } from '../errors/usage-error.js';
import { pastContention } from '../postgres/past-contention.js';
import { audit } from './audit.js';
import { checkSearch, momentValue } from './dead-selection.js';
import type { Installation } from './installation.js';
import { eraseRuns } from './purge-runs.js';

/** A load at work saves its position every few seconds. */
const ABANDONED_AFTER = '1 hour';

/** Every criterion that is given must hold. */
export interface PurgeRequest {
  readonly type?: string | undefined;
  readonly ids?: readonly string[] | undefined;
  /** Text in a body, an envelope, a rejected row, an error or a run's values, exactly. */
  readonly search?: string | undefined;
  readonly before?: string | undefined;
  /** Only counts. */
  readonly dryRun?: boolean | undefined;
}

export interface Purged {
  readonly messages: number;
  readonly rejectedRows: number;
  readonly errors: number;
  readonly runs: number;
  /** Messages, loads and runs that match and are left alone, because they have not ended or been sent. */
  readonly underWay: number;
}

/** Erases what is kept of chosen messages and rows. Their ids stay known, and a dead letter becomes discarded. */
export async function purge(installation: Installation, request: PurgeRequest): Promise<Purged> {
  const { type, ids, search, before, dryRun } = request;
  checkSearch(search);
  if ([type, ids, search, before].every((given) => given === undefined)) {
    throw new UsageError('Choose what to erase by type, id, search or time.');
  }

  const db = await installation.database();
  const values = [type, ids, search, await momentValue(before)].map((value) => value ?? null);

  return pastContention(() =>
    db.withConnection(async (connection) => {
      await connection.begin();
      const { rows } = await connection.query<Omit<Purged, 'runs'>>(purgeStatement(db.schema), values);
      const { messages, rejectedRows, errors, underWay } = rows[0] as (typeof rows)[number];
      const { runs, underWay: runsUnderWay } = await eraseRuns(connection, db.schema, values);

      if (dryRun || messages + rejectedRows + errors + runs === 0) await connection.rollback();
      else {
        const detail = { ids, before, searched: search === undefined ? undefined : true, rejectedRows, errors, runs };
        await audit(installation, connection, { action: 'purge', type, affected: messages, detail });
        await connection.commit();
      }
      return { messages, rejectedRows, errors, runs, underWay: underWay + runsUnderWay };
    }),
  );
}

function purgeStatement(schema: string): string {
  const matches = (time: string, ...contents: string[]) => `($1::text is null or type = $1)
    and ($2::text[] is null or split_part(key, chr(31), 1) = any($2))
    and ($4::timestamptz is null or ${time} < $4)
    and ($3::text is null or ${contents.join(' or ')})`;
  const has = (text: string) => `strpos(${text}, $3) > 0`;

  const rejection = matches('rejected_at', has('data::text'), has('reason'));
  const error = matches('logged_at', has('message'));
  const inBody = `position(convert_to($3, 'UTF8') in body) > 0`;
  const copied = matches('updated_at', has('copy.data'));
  const unsent = matches('created_at', inBody, has('headers::text'));
  const record = matches('updated_at', inBody, has('envelope::text'), has('reason'));

  // A row of a file or a table has no record, and goes by itself. Were the two ways joined by OR, Postgres would scan
  // one list for each row of the other, once they no longer fit its memory.
  const idsIn = (table: string, condition: string) => `
    select id from ${schema}.${table} join settled using (type, key)
    union all
    select id from ${schema}.${table} t where ${condition}
      and not exists (select from ${schema}.message_records r where r.type = t.type and r.key = t.key)`;

  return `
    with named as (
      select type, key from ${schema}.message_records where num_nonnulls(body, envelope, reason) > 0 and ${record}
      union select type, key from ${schema}.rejections where ${rejection}
      union select type, key from ${schema}.error_log where ${error}
    ), chosen as (
      select type, key, status from ${schema}.message_records
      where (type, key) in (select type, key from named) and ($4 is null or updated_at < $4)
      order by type, key for update
    ), settled as (select type, key from chosen where status not in ('waiting', 'retrying')),
    rejections as (delete from ${schema}.rejections where id in (${idsIn('rejections', rejection)})
      returning type, key, row_number),
    errors as (delete from ${schema}.error_log where id in (${idsIn('error_log', error)}
      union all select id from ${schema}.error_log join rejections using (type, key, row_number)) returning 1),
    journal as (delete from ${schema}.journal where (type, key, row_number) in (
      select type, key, row_number from ${schema}.journal join settled using (type, key) union all table rejections)),
    running as (
      select id, updated_at < now() - interval '${ABANDONED_AFTER}' as abandoned from ${schema}.load_records load
      where status = 'running' and exists (select from ${schema}.load_rows copy where load_id = load.id and ${copied})),
    -- Should its process be alive after all, the new attempt stops it.
    abandoned as (update ${schema}.load_records set status = 'stopped', attempts = attempts + 1, reason = 'Purged'
      where id in (select id from running where abandoned)),
    copies as (delete from ${schema}.load_rows copy using ${schema}.load_records load
      where load_id = load.id and (status <> 'running' or load.id in (select id from running where abandoned))
        and ${copied} returning 1),
    outgoing as (
      select position, refusal is not null as refused from ${schema}.outbox,
        lateral (select name as type, id as key) named where ${unsent}),
    refused as (delete from ${schema}.outbox where position in (select position from outgoing where refused) returning 1),
    loads as (update ${schema}.load_records set reason = 'Purged'
      where reason is not null and ${matches('updated_at', has('reason'))}),
    records as (
      update ${schema}.message_records
      set status = case status when 'dead' then 'discarded' else status end, version = version + 1,
        updated_at = case status when 'dead' then now() else updated_at end, body = null, envelope = null, reason = null
      where (type, key) in (select type, key from settled))
    select ((select count(*) from settled) + (select count(*) from refused))::int as messages,
      ((select count(*) from rejections) + (select count(*) from copies))::int as "rejectedRows",
      (select count(*) from errors)::int as errors,
      ((select count(*) from chosen where status in ('waiting', 'retrying'))
        + (select count(*) from running where not abandoned) + (select count(*) from outgoing where not refused))::int as "underWay"`;
}
