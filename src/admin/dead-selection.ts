import { UsageError } from '../errors/usage-error.js';
import type { Installation } from './installation.js';

/** Chooses dead letters. Every criterion that is given must hold. */
export interface DeadSelection {
  readonly type?: string | undefined;
  readonly ids?: readonly string[] | undefined;
  /** Tells apart dead letters that share an id. */
  readonly key?: string | undefined;
  /** As `deadCauses` gives it. */
  readonly cause?: string | undefined;
  /** Text in the id or the reason, in any case, or in the body exactly. */
  readonly search?: string | undefined;
  /** An age such as `2h`, or a date or time, which is UTC unless it has an offset. */
  readonly since?: string | undefined;
  readonly before?: string | undefined;
  readonly limit?: number | undefined;
}

/** A change to every dead letter must be asked for with `all`. The limit takes the oldest. */
export interface DeadChange extends DeadSelection {
  readonly all?: boolean | undefined;
  /** Messages a second. */
  readonly rate?: number | undefined;
}

/** What the audit log says of a change. Throws if it chooses nothing. */
export function auditDetail(change: DeadChange) {
  const { type, search, all, limit, rate, ...others } = change;
  if (!all && [type, search, ...Object.values(others)].every((given) => given === undefined)) {
    throw new UsageError('Choose dead letters by type, id, cause, search or time, or ask for all of them (--all).');
  }

  return { ...others, all, limit, rate, searched: search === undefined ? undefined : true };
}

/** A condition on `message_records`, over the nine parameters that `selectionValues` gives. `$5` is the limit. */
export const IS_SELECTED = `status = 'dead'
  and ($1::text is null or type = $1)
  and ($2::text[] is null or split_part(key, chr(31), 1) = any($2))
  and ($3::text is null
    or (position((select convert_to($3, 'UTF8')) in body) > 0 and type <> all($9::text[]))
    or ${containsSearch('split_part(key, chr(31), 1)')} or ${containsSearch('reason')})
  and ($4::timestamptz is null or updated_at >= $4)
  and ($6::timestamptz is null or updated_at < $6)
  and ($7::bigint is null or cause = $7)
  and ($8::text is null or key = $8)`;

export const NEWEST_FIRST = 'order by updated_at desc, type, key';

/** Folding case by the database's locale takes several times as long, and only a search outside ASCII needs it. */
function containsSearch(text: string): string {
  return `case when octet_length($3) = length($3) then strpos(lower(${text} collate "C"), lower($3 collate "C")) > 0
    else strpos(lower(${text} collate "default"), lower($3)) > 0 end`;
}

export async function selectionValues(installation: Installation, selection: DeadSelection): Promise<unknown[]> {
  const { type, ids, key, cause, search, since, before, limit } = selection;
  checkSearch(search);

  const [from, until] = [await momentValue(since), await momentValue(before)];
  const unsearched = search ? await unsearchedTypes(installation) : [];
  return [type, ids, search, from, limit, until, cause, key, unsearched].map((value) => value ?? null);
}

/** A search that can be repeated spells out a masked value, letter by letter. */
async function unsearchedTypes(installation: Installation): Promise<string[]> {
  if (!installation.caller?.isReadOnly) return [];
  return (await import('./masking.js')).typesWithSecrets(await installation.config());
}

/** The readers of times take longer to load than most lists take to answer. */
export async function momentValue(when: string | undefined): Promise<string | undefined> {
  return when === undefined ? undefined : (await import('./moment.js')).momentOf(when);
}

/** An unset shell variable must not choose everything. */
export function checkSearch(search: string | undefined): void {
  if (search === '') throw new UsageError('The text to search for is empty.');
}
