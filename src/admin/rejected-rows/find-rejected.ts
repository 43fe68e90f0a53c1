import type { Config } from '../../definition/config.js';
import { selectJson } from '../../postgres/select-json.js';
import { maskData, maskText } from '../../source/mask.js';
import { normalPath } from '../../source/paths.js';
import { RAW_TEXT } from '../../source/row-notes.js';
import { typeRow } from '../../source/type-row.js';
import { parseJson, stringifyJson } from '../../values/json/json.js';
import type { Installation } from '../installation.js';
import { numberSecrets, sourcesOf } from '../messages/masking.js';
import { isSelected, type RejectedSelection, rejectedValues, SHOWN_ROWS } from './rejected-selection.js';

const EXPORT_PAGE_ROWS = 1000;

export interface RejectedRow {
  readonly id: string;
  /** Each mend raises it, and names the one that it saw. */
  readonly version: number;
  /** For a discard of this one. */
  readonly shown: string;
  readonly type: string;
  /** That of its message or its load, or of the run of a static check. */
  readonly messageId: string | null;
  readonly row: number | null;
  readonly line: number | null;
  readonly reason: string;
  /** JSON. Sensitive values read `***1`, `***2`, …; an edit keeps each value by keeping its mask. */
  readonly data: string;
  readonly edited: boolean;
  /** A static check took it out of its table. */
  readonly removed: boolean;
  readonly rejectedAt: string;
}

/** Oldest first. */
export async function listRejected(
  installation: Installation,
  request: RejectedSelection & { readonly limit?: number | undefined; readonly after?: string | undefined },
  mask = masked,
): Promise<{ total: number; shown: string; rows: RejectedRow[] }> {
  const config = await installation.config();
  const db = await installation.database();
  const values = await rejectedValues(installation, request);
  const chosen = `from ${db.schema}.rejections r where ${isSelected(db.schema)}`;

  // One statement, so that the count is of the rows on show.
  const [found] = await selectJson<{ total: number; shown: string; rows: RejectedRow[] }>(
    db,
    `select count(*) as total, ${SHOWN_ROWS} as shown, array(
       select to_json(page) from (
         select id::text, version, (select ${SHOWN_ROWS} from (select r.id, r.version) alone) as shown, type,
           split_part(key, chr(31), 1) as "messageId", row_number as row, line, reason, data::text, edited, removed,
           rejected_at as "rejectedAt"
         ${chosen} and id > $9 order by r.id limit $10) page) as rows
     ${chosen}`,
    [...values, request.after ?? 0, request.limit ?? 50],
  );
  const { total, shown, rows } = found as NonNullable<typeof found>;
  return { total, shown, rows: rows.map((row) => mask(config, row)) };
}

export interface ExportPage {
  /** Every key that some chosen row has, on the first page only. */
  readonly columns?: readonly string[];
  /** None after the last. `data` is a JSON object. */
  readonly rows: readonly Pick<RejectedRow, 'id' | 'version' | 'reason' | 'data'>[];
}

/** Gives rows with their sensitive values, so it is for the command line only. */
export async function exportRejected(
  installation: Installation,
  request: RejectedSelection & { readonly type: string; readonly after?: string | undefined },
): Promise<ExportPage> {
  const config = await installation.config();
  const db = await installation.database();
  const values = await rejectedValues(installation, request);

  const object = `case jsonb_typeof(data) when 'object' then data else jsonb_build_object('${RAW_TEXT}', data) end`;
  const chosen = `from ${db.schema}.rejections r where ${isSelected(db.schema)}`;
  const { rows } = await db.query<ExportPage['rows'][number]>(
    `select id, version, reason, (${object})::text as data ${chosen} and id > $9 order by id limit ${EXPORT_PAGE_ROWS}`,
    [...values, request.after ?? 0],
  );
  if (request.after !== undefined) return { rows };

  const keys = await db.query<{ name: string }>(
    `select distinct jsonb_object_keys(${object}) as name ${chosen} order by 1`,
    values,
  );
  const columns = keys.rows.map(({ name }) => name);
  return { columns: inDeclaredOrder(config, request.type, columns), rows };
}

function masked(config: Config, row: RejectedRow): RejectedRow {
  const sources = sourcesOf(config, row.type);
  const own = config.types.some(({ name }) => name === row.type) ? sources[0] : undefined;
  const data = parseJson(row.data);

  // A type masks its reasons as it writes them.
  if (own) return { ...row, data: stringifyJson(numberSecrets(own, data).masked) };

  return {
    ...row,
    data: stringifyJson(sources.reduce((value, source) => maskData(source, value), data)),
    reason: sources.reduce((text, source) => maskText(source, typeRow(source, data, 1), text), row.reason),
  };
}

/** Postgres keeps no order of keys. */
function inDeclaredOrder(config: Config, type: string, columns: readonly string[]): string[] {
  const fields = config.types.find(({ name }) => name === type)?.source.fields ?? [];
  const declared = fields.map(({ name, from = name }) => normalPath(from));

  function placeOf(column: string): number {
    const place = declared.indexOf(normalPath(column));
    return place >= 0 ? place : declared.length + Number(column.startsWith('#'));
  }
  return columns.toSorted((a, b) => placeOf(a) - placeOf(b));
}
