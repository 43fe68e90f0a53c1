import { UsageError } from '../../errors/usage-error.js';
import type { StoreAccess } from '../access.js';
import { DEAD_LETTERS } from '../search/candidates.js';
import { holds, holdsVisibly, OF_TYPE, prepareSearch, type Reach } from '../search/search.js';
import { shownOf } from '../search/shown.js';

/** Chooses dead letters. Every criterion that is given must hold. */
export interface DeadSelection {
  readonly type?: string | undefined;
  readonly ids?: readonly string[] | undefined;
  /** Tells apart dead letters that share an id. */
  readonly key?: string | undefined;
  /** As `deadCauses` gives it. */
  readonly cause?: string | undefined;
  /** Text in the id, the reason or the body, in any case and however it is escaped. */
  readonly search?: string | undefined;
  /** An age such as `2h`, or a date or time, which is UTC unless it has an offset. */
  readonly since?: string | undefined;
  readonly before?: string | undefined;
  readonly limit?: number | undefined;
  /** What the read-only token may search. Undefined for the full one. */
  readonly reach?: Reach | undefined;
}

/** A change to every dead letter must be asked for with `all`. The limit takes the oldest. */
export interface DeadChange extends DeadSelection {
  readonly all?: boolean | undefined;
  /** Messages a second. */
  readonly rate?: number | undefined;
  /** The fingerprint of the list that the operator saw. The change touches only its letters, and none if it has changed. */
  readonly shown?: string | undefined;
}

/** What the audit log says of a change. Throws if it chooses nothing. */
export function auditDetail(change: DeadChange) {
  const { type, search, all, limit, rate, shown, ...others } = change;
  if (!all && [type, search, shown, ...Object.values(others)].every((given) => given === undefined)) {
    throw new UsageError('Choose dead letters by type, id, cause, search or time, or ask for all of them (--all).');
  }

  return { ...others, all, limit, rate, searched: search === undefined ? undefined : true };
}

const ID = { text: 'split_part(key, chr(31), 1)' };
const REASON = { text: 'reason' };
/** With no `text`, the body is searched. */
const BODY = {};
/** The first of the two parameters that hold the search. */
const SEARCH = 9;

/** A condition on `message_records`, over the parameters that `selectionValues` lists in order. `$5` is the limit. */
export const IS_SELECTED = `status = 'dead' and ${OF_TYPE}
  and ($2::text[] is null or ${ID.text} = any($2))
  and ($3::text[] is null or type = any($3) or ${holdsVisibly(BODY, SEARCH)})
  and ($4::timestamptz is null or updated_at >= $4)
  and ($6::timestamptz is null or updated_at < $6)
  and ($7::bigint is null or cause = $7)
  and ($8::text is null or key = $8)
  and ($9::text[] is null or ${holds(ID, SEARCH)} or ($11 and ${holds(REASON, SEARCH)})
    or ${holds(BODY, SEARCH)} or ${holdsVisibly(BODY, SEARCH)})`;

export const NEWEST_FIRST = 'order by updated_at desc, type, key';

/** Stands for one letter in a list's fingerprint. It hashes the time of death and not the key, which the indexes lack. */
export const DEATH_HASH = `hashfloat8(date_part('epoch', updated_at))`;

/** An aggregate over the letters of a list. */
export const SHOWN_LETTERS = shownOf('(extract(epoch from max(updated_at)) * 1000000)::bigint', DEATH_HASH);

export async function selectionValues(store: StoreAccess, selection: DeadSelection): Promise<unknown[]> {
  const { type, ids, key, cause, since, before, limit, reach } = selection;
  const [from, until] = [await momentValue(since), await momentValue(before)];

  const search = await prepareSearch(store, { type, reach, search: selection.search?.trim() }, [
    { ...DEAD_LETTERS, ...ID },
    { ...DEAD_LETTERS, ...REASON },
    { ...DEAD_LETTERS, isViewed: true },
  ]);
  return [
    type,
    ids,
    reach?.types,
    from,
    limit,
    until,
    cause,
    key,
    ...search.values,
    reach?.searchesReasons ?? true,
  ].map((value) => value ?? null);
}

/** Imports the parser of times only when it is needed: loading it takes longer than most lists do. */
export async function momentValue(when: string | undefined): Promise<string | undefined> {
  return when === undefined ? undefined : (await import('../search/moment.js')).momentOf(when);
}
