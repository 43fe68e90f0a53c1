import { UsageError } from '../../errors/usage-error.js';
import type { Database } from '../../postgres/database.js';
import { selectJson } from '../../postgres/select-json.js';
import type { StoreAccess } from '../access.js';
import { keyFor, keyRange } from '../messages/record-key.js';
import type { RecordStatus } from '../messages/states.js';
import { hashedForm, storedForm, TRACKED_VALUES } from '../messages/tracked.js';
import { DEAD_LETTERS } from './candidates.js';
import { holds, holdsVisibly, prepareSearch, type Reach, type SearchValues } from './search.js';

export interface FindRequest {
  /** An id, a tracked value, or text in a body. */
  readonly value: string;
  /** Searches the bodies even where an id or a tracked value matches and that would take long. */
  readonly bodies?: boolean | undefined;
  /** Leaves the bodies out where they would take long, even if nothing else matches. */
  readonly quick?: boolean | undefined;
  /** Both count from the newest. */
  readonly limit?: number | undefined;
  readonly offset?: number | undefined;
  readonly reach?: Reach | undefined;
}

export interface FoundRecord {
  readonly type: string;
  readonly id: string;
  readonly key: string;
  readonly status: RecordStatus;
  /** When it came to that status. */
  readonly updatedAt: string;
  readonly attempts: number;
  readonly step: string | null;
  readonly code: string | null;
  readonly reason: string | null;
  /** Even a success may have some. */
  readonly rejectedRows: number;
  readonly foundBy: 'id' | 'tracked' | 'body';
  /** Those that match come first, in case there are more than are given. */
  readonly tracked: readonly { readonly name: string; readonly value: string }[];
}

export interface Found {
  /** All that match, whatever the limit. */
  readonly total: number;
  /** Oldest first. */
  readonly messages: readonly FoundRecord[];
  /** False if they were left out to answer at once. */
  readonly searchedBodies: boolean;
  /** The bodies that could not be searched, because they are compressed and cannot be unpacked. */
  readonly unreadable: number;
}

type Matches = Pick<Found, 'total' | 'messages'>;

/** Kept bodies up to this number and size take a few milliseconds to search. */
const FEW_BODIES = 1000;
const FEW_BYTES = 1024 * 1024;
const TRACKED_SHOWN = 10;

/** The records that have a body. Each of the two parts has an index. */
const UNRESOLVED = "status in ('retrying', 'waiting', 'dead')";
const KEPT_SUCCESS = "status = 'succeeded' and body is not null";
const BODIES = [
  DEAD_LETTERS,
  { table: 'message_records', where: "status in ('retrying', 'waiting')" },
  { table: 'message_records', where: KEPT_SUCCESS },
].map((place) => ({ ...place, isViewed: true }));

/** Ids and tracked values are looked up in indexes. Bodies have to be read, so many of them are read only if need be. */
export async function findRecords(store: StoreAccess, request: FindRequest): Promise<Found> {
  if (request.value.trim() === '') throw new UsageError('The value to find is empty.');
  if (request.bodies && request.quick) throw new UsageError('Give "bodies" or "quick", not both.');
  const db = await store.database();

  if (!request.bodies && (await keepsManyBodies(db))) {
    const exact = await selectMatches(db, request);
    if (exact.total > 0 || request.quick) return { ...exact, searchedBodies: false, unreadable: 0 };
  }

  const search = { search: request.value.trim(), reach: request.reach };
  const { values, unreadable } = await prepareSearch(store, search, BODIES);
  return { ...(await selectMatches(db, request, values)), searchedBodies: true, unreadable };
}

async function keepsManyBodies(db: Database): Promise<boolean> {
  const records = `${db.schema}.message_records`;
  const { rows } = await db.query<{ many: boolean | null }>(
    `select count(*) >= ${FEW_BODIES} or sum(octet_length(body)) > ${FEW_BYTES} as many from (
       (select body from ${records} where ${UNRESOLVED} order by status, type, updated_at limit ${FEW_BODIES})
       union all
       (select body from ${records} where ${KEPT_SUCCESS} order by type, updated_at limit ${FEW_BODIES})) kept`,
  );
  return rows[0]?.many === true;
}

async function selectMatches(db: Database, request: FindRequest, inBodies?: SearchValues): Promise<Matches> {
  const { value, reach, limit = 100, offset = 0 } = request;
  const records = `${db.schema}.message_records`;
  const keys = [...new Set([value, value.trim()])].map((id) => keyFor(id, undefined));
  const forms = [storedForm(value.trim()), hashedForm(value)];

  const isOpen = '($5::text[] is null or type = any ($5))';
  const pairs = `unnest(string_to_array(tracked_names, chr(31)), ${TRACKED_VALUES}) with ordinality as t (name, value, place)`;
  const byBody = `union all select type, key, updated_at, 3 from ${records} where (${UNRESOLVED} or ${KEPT_SUCCESS})
    and ((${isOpen} and ${holds({}, 9)}) or ${holdsVisibly({}, 9)})`;

  // The primary key begins with the type, so an id is looked up under each type that has a record.
  const query = `with recursive types (type) as (
      select min(type) from ${records}
      union all select (select min(type) from ${records} where type > types.type) from types where type is not null),
    matches (type, key, updated_at, way) as (
      select type, key, updated_at, 1 from types, unnest($1::text[], $2::text[], $3::text[]) as given (id, low, high),
        lateral (select key, updated_at from ${records}
          where type = types.type and key >= id and key < high and (key = id or key > low) offset 0) named
      where ${isOpen}
      union all
      select type, key, updated_at, 2 from ${records} where tracked_values is not null and ${TRACKED_VALUES} && $4::text[]
        and (${isOpen} or exists (select from ${pairs} where value = any ($4) and $6::jsonb -> type ? name))
      ${inBodies ? byBody : ''}),
    found as (select type, key, min(updated_at) as at, min(way) as way from matches group by type, key)
    select (select count(*) from found) as total, array(
      select json_build_object('type', type, 'id', split_part(key, chr(31), 1), 'key', key, 'status', status,
        'updatedAt', updated_at, 'attempts', attempts, 'step', step, 'code', code, 'reason', reason,
        'rejectedRows', (select count(*) from ${db.schema}.rejections r where r.type = page.type and r.key = page.key),
        'foundBy', (array['id', 'tracked', 'body'])[way],
        'tracked', array(select json_build_object('name', name, 'value', value) from ${pairs}
          where ${isOpen} or $6::jsonb -> type ? name order by value <> all ($4), place limit ${TRACKED_SHOWN}))
      from (select * from found order by at desc, type desc, key desc limit $7 offset $8) page
      join ${records} using (type, key) order by at, type, key) as messages`;

  const ranges = keys.map(keyRange);
  const ids = [keys, ranges.map(([low]) => low), ranges.map(([, high]) => high)];
  const visible = [reach?.types ?? null, JSON.stringify(reach?.trackedNames ?? {})];

  const [found] = await db.transaction(async (transaction) => {
    // With no statistics on the elements, the planner expects a tracked value in one record of a hundred.
    await transaction.query(`set local jit = off; ${inBodies ? '' : 'set local max_parallel_workers_per_gather = 0'}`);
    return selectJson<Matches>(transaction, query, [...ids, forms, ...visible, limit, offset, ...(inBodies ?? [])]);
  });
  return found as Matches;
}
