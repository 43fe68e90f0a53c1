import { UsageError } from '../../errors/usage-error.js';
import type { Queryable } from '../../postgres/connection.js';
import type { RejectionPlace } from '../../store/rejections/rejections.js';
import { REJECTION_PLACE } from '../../store/rejections/rejections.js';
import type { Reach } from '../dead-letters/dead-selection.js';
import type { Installation } from '../installation.js';
import { holds, OF_TYPE, prepareSearch } from '../search/search.js';
import { checksumOf, listChanged, readShown, shownOf } from '../search/shown.js';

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
  /** Text in the reason or the row, in any case and however it is escaped. */
  readonly search?: string | undefined;
  readonly reach?: Reach | undefined;
}

const REASON = { table: 'rejections', text: 'reason' };
const DATA = { table: 'rejections', text: 'data::text' };
const ROW_HASH = `hashtext(id || ' ' || version)`;

/** An aggregate over the rows of a list. */
export const SHOWN_ROWS = shownOf('max(id)', ROW_HASH);

/** A condition on the rejections `r`, over the eight parameters that `rejectedValues` gives. */
export function isSelected(schema: string): string {
  return `${OF_TYPE}
    and ($2::bigint[] is null or id = any ($2))
    and ($3::text is null or split_part(key, chr(31), 1) = $3)
    and ($4::text is null or exists (
      select from ${schema}.error_log e
      where e.type = r.type and e.key = r.key and e.row_number = r.row_number and check_name = $4))
    and ($5::text[] is null or type = any ($5))
    and ($6::text is null or ($8 and ${holds(REASON, 6)}) or ${holds(DATA, 6)})`;
}

export async function rejectedValues(installation: Installation, selection: RejectedSelection): Promise<unknown[]> {
  const { type, ids, messageId, check, reach } = selection;
  const search = await prepareSearch(installation, selection, [REASON, DATA]);
  return [type, rowIds(ids), messageId, check, reach?.types, ...search.values, reach?.searchesReasons ?? true];
}

export interface ListedRow extends RejectionPlace {
  readonly type: string;
}

/** The selected rows, oldest first. With `shown`, only those of that list, which must not have changed. */
export async function listedRows(
  db: Queryable,
  schema: string,
  values: readonly unknown[],
  shown: string | undefined,
): Promise<{ rows: ListedRow[]; unlisted: number }> {
  const list = shown === undefined ? undefined : readShown(shown);
  const { rows: found } = await db.query<ListedRow & { checksum: string }>(
    `select type, ${REJECTION_PLACE}, ${checksumOf(ROW_HASH)}::text as checksum
     from ${schema}.rejections r where ${isSelected(schema)} group by id order by id`,
    values,
  );

  const rows = list ? found.filter(({ id }) => BigInt(id) <= BigInt(list.last)) : found;
  if (list && rows.reduce((sum, row) => sum + BigInt(row.checksum), 0n) !== list.checksum) throw listChanged();
  return { rows, unlisted: found.length - rows.length };
}

export function isRowId(id: string): boolean {
  return /^[1-9]\d{0,17}$/.test(id);
}

export function rowIds(ids: readonly string[] | undefined): readonly string[] | undefined {
  const wrong = ids?.find((id) => !isRowId(id));
  if (wrong === undefined) return ids;
  throw new UsageError(`"${wrong}" is not the id of a rejected row. "rowgate rejected list" shows them.`);
}
