import { convert } from '../values/convert.js';
import { parseDuration } from '../values/duration.js';
import { toText } from '../values/text.js';
import { UsageError } from './usage-error.js';

/** Chooses dead letters. Every criterion that is given must hold. */
export interface DeadSelection {
  readonly type?: string | undefined;
  readonly ids?: readonly string[] | undefined;
  /** Text in the id or the reason, in any case, or in the body exactly. */
  readonly search?: string | undefined;
  /** An age such as `2h`, or a date or time, which is UTC unless it has an offset. */
  readonly since?: string | undefined;
  readonly limit?: number | undefined;
}

/** A condition on `message_records`, over the parameters that `selectionValues` gives. `$5` is left for the limit. */
export const IS_SELECTED = `status = 'dead'
  and ($1::text is null or type = $1)
  and ($2::text[] is null or split_part(key, chr(31), 1) = any($2))
  and ($3::text is null
    or strpos(lower(split_part(key, chr(31), 1) collate "default"), lower($3)) > 0
    or strpos(lower(reason), lower($3)) > 0
    or position(convert_to($3, 'UTF8') in body) > 0)
  and ($4::timestamptz is null or updated_at >= $4)`;

export function selectionValues({ type, ids, search, since, limit }: DeadSelection): unknown[] {
  // An unset shell variable must not choose everything.
  if (search === '') throw new UsageError('The text to search for is empty.');

  return [type ?? null, ids ?? null, search ?? null, since === undefined ? null : startOf(since), limit ?? null];
}

function startOf(since: string): string {
  const ageMs = parseDuration(since);

  try {
    if (ageMs !== undefined) return new Date(Date.now() - ageMs).toISOString();
    return toText(convert(since, 'timestamp', { timezone: 'UTC' }), 'UTC') || refuse(since);
  } catch {
    return refuse(since);
  }
}

function refuse(since: string): never {
  throw new UsageError(`"${since}" is neither an age, such as 2h, nor a time, such as 2027-01-31T08:00:00Z.`);
}
