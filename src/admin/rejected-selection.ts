import { UsageError } from '../errors/usage-error.js';
import { checkSearch } from './dead-selection.js';

/** Chooses rejected rows. Every criterion that is given must hold. */
export interface RejectedSelection {
  /** A type, or a static check. */
  readonly type?: string | undefined;
  /** Those of the rows themselves. A row that is rejected again gets a new one. */
  readonly ids?: readonly string[] | undefined;
  /** The id of a message or a load. */
  readonly messageId?: string | undefined;
  /** The name of a check or a constraint that the row broke. */
  readonly check?: string | undefined;
  /** Text in the reason or the row, in any case. */
  readonly search?: string | undefined;
}

/** A condition on the rejections `r`, over the parameters that `rejectedValues` gives. */
export function isSelected(schema: string): string {
  return `($1::text is null or type = $1)
    and ($2::bigint[] is null or id = any ($2))
    and ($3::text is null or split_part(key, chr(31), 1) = $3)
    and ($4::text is null or exists (
      select from ${schema}.error_log e
      where e.type = r.type and e.key = r.key and e.row_number = r.row_number and check_name = $4))
    and ($5::text is null or strpos(lower(reason), lower($5)) > 0
      or (type <> all ($6::text[]) and strpos(lower(data::text), lower($5)) > 0))`;
}

/** @param secretive the types whose rows a search must not look into, lest it tell what a mask hides */
export function rejectedValues(selection: RejectedSelection, secretive: readonly string[]): unknown[] {
  const { type, ids, messageId, check, search } = selection;
  checkSearch(search);
  return [type, rowIds(ids), messageId, check, search, secretive];
}

export function isRowId(id: string): boolean {
  return /^[1-9]\d{0,17}$/.test(id);
}

export function rowIds(ids: readonly string[] | undefined): readonly string[] | undefined {
  const wrong = ids?.find((id) => !isRowId(id));
  if (wrong === undefined) return ids;
  throw new UsageError(`"${wrong}" is not the id of a rejected row. "rowgate rejected list" shows them.`);
}
