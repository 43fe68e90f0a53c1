import { selectJson } from '../../postgres/select-json.js';
import type { StoreAccess } from '../access.js';
import { type DeadSelection, IS_SELECTED, NEWEST_FIRST, SHOWN_LETTERS, selectionValues } from './dead-selection.js';

export interface DeadLetter {
  readonly type: string;
  readonly id: string;
  /** With the type, it names this one record. */
  readonly key: string;
  readonly deadAt: string;
  readonly attempts: number;
  readonly step: string | null;
  readonly code: string | null;
  readonly reason: string;
}

/** Dead letters that failed alike. The reason is that of the newest. */
export interface DeadCause extends Pick<DeadLetter, 'type' | 'step' | 'code' | 'reason'> {
  readonly cause: string;
  readonly count: number;
  /** The commonest among its newest 1,000 letters, with how many of those have each. */
  readonly reasons: readonly { readonly reason: string; readonly count: number }[];
  readonly firstAt: string;
  readonly lastAt: string;
  /** For a change to these letters. */
  readonly shown: string;
}

export interface DeadList {
  /** All that match, whatever the limit. */
  readonly total: number;
  /** For a change to those. */
  readonly shown: string;
  readonly deadLetters: readonly DeadLetter[];
}

const CAUSES_SHOWN = 50;
const REASONS_SHOWN = 5;
/** No index holds the reasons, so reading all of a large cause would take seconds. */
const REASONS_READ = 1000;

export async function listDead(
  store: StoreAccess,
  { limit = 50, offset = 0, ...selection }: DeadSelection & { readonly offset?: number | undefined },
): Promise<DeadList> {
  const values = await selectionValues(store, { ...selection, limit });
  const db = await store.database();

  // A search, by text or id, is done once. Without one, indexes give both the count and the times of
  // the page, however long ago the chosen ones died. Letters of the page before may share its first time.
  const query = `with found as ${selection.search || selection.ids || selection.key ? '' : 'not'} materialized (
       select type, key, updated_at from ${db.schema}.message_records where ${IS_SELECTED}),
     newest as materialized (select updated_at from found order by 1 desc limit $5::bigint + $12::bigint),
     times as (select updated_at from newest order by 1 desc offset $12)
     select counted.*, array(
       select json_build_object('type', type, 'id', split_part(key, chr(31), 1), 'key', key, 'deadAt', updated_at,
         'attempts', attempts, 'step', step, 'code', code, 'reason', reason)
       from (
         select type, key from found where updated_at = any(array(table times)) ${NEWEST_FIRST}
         limit $5 offset $12 - (select count(*) from newest where updated_at > (select max(updated_at) from times))) page
       join ${db.schema}.message_records using (type, key) ${NEWEST_FIRST}) as "deadLetters"
     from (select count(*) as total, ${SHOWN_LETTERS} as shown from found) counted`;

  const [found] = await db.transaction(async (transaction) => {
    // The planner expects a search to find most of what it reads, and would leave the reading to one process.
    await transaction.query('set local parallel_tuple_cost = 0; set local jit = off');
    return selectJson<DeadList>(transaction, query, [...values, offset]);
  });
  return found as NonNullable<typeof found>;
}

/** The largest groups first. `total` counts the groups. */
export async function deadCauses(store: StoreAccess): Promise<{ total: number; causes: DeadCause[] }> {
  const db = await store.database();
  const dead = `${db.schema}.message_records where status = 'dead'`;

  const causes = await selectJson<DeadCause & { total: number }>(
    db,
    `select g.cause::text, count, total, shown, type, step, code, reason, updated_at as "lastAt",
       (select min(updated_at) from ${dead} and cause = g.cause) as "firstAt",
       array(
         select json_build_object('reason', reason, 'count', count(*))
         from (select reason from ${dead} and cause = g.cause order by updated_at desc limit ${REASONS_READ}) latest
         group by reason order by count(*) desc, reason limit ${REASONS_SHOWN}) as reasons
     from (
       select cause, count(*), count(*) over () as total, ${SHOWN_LETTERS} as shown from ${dead}
       group by type, cause order by count desc, cause limit ${CAUSES_SHOWN}
     ) g, lateral (
       select * from ${dead} and cause = g.cause and updated_at = (select max(updated_at) from ${dead} and cause = g.cause)
       limit 1) newest
     order by count desc, g.cause`,
  );
  return { total: causes[0]?.total ?? 0, causes: causes.map(({ total: _, ...cause }) => cause) };
}
