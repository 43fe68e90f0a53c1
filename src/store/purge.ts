import { UsageError } from '../errors/usage-error.js';
import type { StoreAccess } from './access.js';
import { audit } from './audit.js';
import { momentValue } from './dead-letters/dead-selection.js';
import { eraseSql } from './messages/states.js';
import { hashedForm } from './messages/tracked.js';
import type { Searched } from './search/candidates.js';
import { holds, OF_TYPE, prepareSearch } from './search/search.js';
import { checksumOf, listChanged } from './search/shown.js';
import { eraseRuns, RUN_PLACES } from './workflows/purge-runs.js';

/** A load at work saves its position every few seconds. */
const ABANDONED_AFTER = '1 hour';

/** Every criterion that is given must hold. */
export interface PurgeRequest {
  readonly type?: string | undefined;
  readonly ids?: readonly string[] | undefined;
  /** Text in an id, a tracked value, a body, an envelope, a row, an error or a run's values, in any case and however it is escaped. */
  readonly search?: string | undefined;
  readonly before?: string | undefined;
  /** Only counts. */
  readonly dryRun?: boolean | undefined;
  /** As a dry run gave it. Nothing is then erased unless the choice is still the same. */
  readonly shown?: string | undefined;
}

export interface Purged {
  readonly messages: number;
  readonly rejectedRows: number;
  readonly errors: number;
  readonly runs: number;
  /** Entries of the audit log, reasons and names of files that held the text. */
  readonly mentions: number;
  /** Messages, loads and runs that match and are left alone, because they have not ended or been sent. */
  readonly underWay: number;
  /** Persistent variables and ids of loads that hold the text, and bodies that cannot be searched. They stay. */
  readonly outOfReach: number;
  readonly shown: string;
}

const ID = "nullif(split_part(key, chr(31), 1), '(erased)')";
/** The parts of an audit entry's detail that an operator or a producer has worded. */
const WORDED = "array['ids', 'key', 'newKey', 'messageId', 'reason']";

/** The parts of a journal that are Rowgate's own. A search for `count` must not choose every row that has one. */
const JOURNAL_WORDS =
  '"[^"]*#[0-9]+":[{]"name":"[^"]*","kind":"[A-Za-z]+"|"(steps|variables|rows)":|"rowCount":[^{}]*"lap":[0-9]+';

/** A hash, which U+0001 begins, may hold any text by chance. */
const CLEAR_TRACKED = `regexp_replace(tracked_values, chr(1) || '[^' || chr(31) || ']*', '', 'g')`;

/** Every place in Rowgate's schema where a value may stand. */
const PLACES = {
  // A message with no id has the hash of its body in that place.
  id: { table: 'message_records', text: `nullif(${ID}, replace(body_hash::text, '-', ''))` },
  record: { table: 'message_records', text: `concat_ws(chr(10), envelope, reason, ${CLEAR_TRACKED})` },
  body: { table: 'message_records' },
  rejection: { table: 'rejections', text: 'concat_ws(chr(10), data, reason)' },
  error: { table: 'error_log', text: 'message' },
  journal: { table: 'journal', text: `regexp_replace(entries, '${JOURNAL_WORDS}', '', 'g')` },
  copy: { table: 'load_rows', text: 'data', type: 'null' },
  load: { table: 'load_records', text: 'concat_ws(chr(10), source, reason)' },
  loadId: { table: 'load_records', text: `case when named then ${ID} end` },
  outgoing: { table: 'outbox', text: "concat_ws(chr(10), id, headers, convert_from(body, 'UTF8'))", type: 'null' },
  disabled: { table: 'message_types', text: 'reason' },
  item: { table: 'audit_items', text: ID },
  detail: {
    table: 'audit_log',
    text: `(select string_agg(value::text, chr(10)) from jsonb_each(detail) where key = any (${WORDED}))`,
    type: 'null',
  },
} satisfies Record<string, Searched>;

type Counts = Omit<Purged, 'runs' | 'shown'> & { readonly checksum: string };

/** Erases what is kept of chosen messages and rows. Their ids stay known, and a dead letter becomes discarded. */
export async function purge(store: StoreAccess, request: PurgeRequest): Promise<Purged> {
  const { type, ids, search, before, dryRun } = request;
  if ([type, ids, search, before].every((given) => given === undefined)) {
    throw new UsageError('Choose what to erase by type, id, search or time.');
  }

  const db = await store.database();
  const until = await momentValue(before);
  const found = await prepareSearch(store, request, [...Object.values(PLACES), ...Object.values(RUN_PLACES)]);
  const values = [type, ids, until, ...found.values].map((value) => value ?? null);

  return db.retriedTransaction(async (connection) => {
    await connection.query('savepoint purge');
    // The ids may hold what is searched for.
    const detail = search === undefined ? { ids, before } : { before, searched: true };
    const entry = await audit(store, connection, { action: 'purge', type, detail });

    const hashed = search && hashedForm(search);
    const { rows } = await connection.query<Counts>(purgeStatement(db.schema), [...values, entry, hashed]);
    const { checksum, ...counts } = rows[0] as Counts;
    const { runs, ...ofRuns } = await eraseRuns(connection, values);

    const shown = `${checksum}-${ofRuns.checksum}`;
    if (request.shown !== undefined && request.shown !== shown) throw listChanged();

    const { messages, rejectedRows, errors, mentions } = counts;
    if (dryRun || messages + rejectedRows + errors + runs + mentions === 0) await connection.query('rollback to purge');
    else {
      await connection.query(`update ${db.schema}.audit_log set affected = $2, detail = detail || $3 where id = $1`, [
        entry,
        messages,
        { rejectedRows, errors, runs },
      ]);
    }

    const outOfReach = counts.outOfReach + ofRuns.outOfReach + found.unreadable;
    return { ...counts, runs, underWay: counts.underWay + ofRuns.underWay, outOfReach, shown };
  });
}

/** Its parameters are the type, the ids, the time, the two of the search, the entry of the audit log, and the search as it would be tracked if sensitive. */
function purgeStatement(schema: string): string {
  const has = (place: keyof typeof PLACES) => holds(PLACES[place] as Searched, 4);
  const isNamed = `${OF_TYPE} and ($2::text[] is null or split_part(key, chr(31), 1) = any($2))`;
  const matches = (time: string, ...contents: string[]) => `${isNamed}
    and ($3::timestamptz is null or ${time} < $3) and ($4::text[] is null or ${contents.join(' or ')})`;

  const rejection = matches('rejected_at', has('rejection'));
  const error = matches('logged_at', has('error'));
  const copied = matches('updated_at', has('copy'));
  const record = `${matches('updated_at', has('id'), has('record'), has('body'), 'strpos(tracked_values, $7) > 0')}
    and ($4 is not null or num_nonnulls(body, envelope, reason, tracked_values) > 0)`;
  const ofJournal = `$4::text[] is not null and ${isNamed} and ${has('journal')}`;

  // A row of a file or a table has no record, and goes by itself. Were the two ways joined by OR, Postgres would scan
  // one list for each row of the other, once they no longer fit its memory.
  const idsIn = (table: string, condition: string) => `
    select id from ${schema}.${table} join settled using (type, key)
    union all
    select id from ${schema}.${table} t where ${condition}
      and not exists (select from ${schema}.message_records r where r.type = t.type and r.key = t.key)`;
  const journalled = `(type, key, row_number) in (select type, key, row_number from journalled)
    and ($3 is null or rejected_at < $3)`;
  const hidden = `case when ${has('item')} then ${schema}.erased_key(key) else key end`;
  const count = (from: string) => `(select count(*) from ${from})`;

  return `
    with journalled as (select type, key, row_number from ${schema}.journal where ${ofJournal}),
    named as (
      select type, key from ${schema}.message_records where ${record}
      union select type, key from ${schema}.rejections where ${rejection}
      union select type, key from ${schema}.error_log where ${error}
      union select type, key from journalled
    ), chosen as (
      select type, key, status, version, case when ${has('id')} then ${schema}.erased_key(key) else key end as new_key
      from ${schema}.message_records
      where (type, key) in (select type, key from named) and ($3 is null or updated_at < $3)
      order by type, key for update
    ), settled as (select * from chosen where status not in ('waiting', 'retrying')),
    rejections as (
      delete from ${schema}.rejections
      where id in (${idsIn('rejections', rejection)} union all ${idsIn('rejections', journalled)})
      returning id, type, key, row_number),
    errors as (delete from ${schema}.error_log where id in (${idsIn('error_log', error)}
      union all select e.id from ${schema}.error_log e join rejections using (type, key, row_number)) returning id),
    journal as (delete from ${schema}.journal where (type, key, row_number) in (
      select type, key, row_number from ${schema}.journal join settled using (type, key)
      union all select type, key, row_number from rejections)),
    starts as (delete from ${schema}.starts where (type, key) in (select type, key from settled)),
    loaded_keys as (delete from ${schema}.loaded_keys where (type, key) in (select type, key from settled)),
    running as (
      select id, updated_at < now() - interval '${ABANDONED_AFTER}' as abandoned from ${schema}.load_records load
      where status = 'running' and exists (select from ${schema}.load_rows copy where load_id = load.id and ${copied})),
    -- Should its process be alive after all, the new attempt stops it.
    abandoned as (update ${schema}.load_records set status = 'stopped', attempts = attempts + 1, reason = 'Purged'
      where id in (select id from running where abandoned)),
    copies as (delete from ${schema}.load_rows copy using ${schema}.load_records load
      where load_id = load.id and (status <> 'running' or load.id in (select id from running where abandoned))
        and ${copied} returning load_id, row_number),
    outgoing as (
      select position, refusal is not null as refused from ${schema}.outbox,
        lateral (select name as type, id as key) named where ${matches('created_at', has('outgoing'))}),
    refused as (delete from ${schema}.outbox where position in (select position from outgoing where refused)
      returning position),
    loads as (
      update ${schema}.load_records
      set reason = case when reason is not null then 'Purged' end, source = case when $4 is null then source else 'Purged' end
      where ($4 is not null or reason <> 'Purged') and ${matches('updated_at', has('load'))} returning 1),
    ${eraseSql(schema)},
    disabled as (update ${schema}.message_types set reason = 'Purged' where ${OF_TYPE} and ${has('disabled')} returning 1),
    old_items as (update ${schema}.audit_items set key = ${schema}.erased_key(key) where ${OF_TYPE} and ${has('item')}
      returning entry),
    details as (update ${schema}.audit_log set detail = detail - ${WORDED} || '{"erased": true}'
      where ($1 is null or type is null or type = $1) and ${has('detail')} returning id),
    items as (
      insert into ${schema}.audit_items
      select $6::bigint, type, new_key, null from settled
      union all select $6, type, ${hidden}, row_number from rejections r
      where not exists (select from settled where settled.type = r.type and settled.key = r.key))
    select (${count('settled')} + ${count('refused')})::int as messages,
      (${count('rejections')} + ${count('copies')})::int as "rejectedRows",
      ${count('errors')}::int as errors,
      (${count('loads')} + ${count('disabled')} + ${count('(table old_items union table details) entries')})::int as mentions,
      (${count('chosen')} - ${count('settled')} + ${count('running where not abandoned')}
        + ${count('outgoing where not refused')})::int as "underWay",
      ${count(`${schema}.load_records where ${OF_TYPE} and ${has('loadId')}`)}::int as "outOfReach",
      (select ${checksumOf('hashtext(thing)')} from (
        select concat_ws(' ', type, key, version) from settled union all select 'row ' || id from rejections
        union all select 'error ' || id from errors union all select 'sent ' || position from refused
        union all select 'copy ' || load_id || ' ' || row_number from copies) things (thing))::text as checksum`;
}
