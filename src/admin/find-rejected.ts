import type { Config } from '../definition/config.js';
import { selectJson } from '../postgres/select-json.js';
import { maskData, maskText } from '../source/mask.js';
import { normalPath } from '../source/paths.js';
import { TEXT } from '../source/row-notes.js';
import { typeRow } from '../source/type-row.js';
import { parseJson, stringifyJson } from '../values/json.js';
import type { Installation } from './installation.js';
import { checksWithSecrets, numberSecrets, secretive, sourcesOf } from './masking.js';
import { isSelected, type RejectedSelection, rejectedValues } from './rejected-selection.js';

const EXPORT_PAGE_ROWS = 1000;

export interface RejectedRow {
  readonly id: string;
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
): Promise<{ total: number; rows: RejectedRow[] }> {
  const config = await installation.config();
  const db = await installation.database();

  // The stored reason of a static check's row is not masked, and a search that can be repeated would spell it out.
  const isProbing = installation.caller?.isReadOnly && request.search !== undefined;
  const values = [...rejectedValues(request, secretive(config)), isProbing ? checksWithSecrets(config) : []];
  const chosen = `from ${db.schema}.rejections r where ${isSelected(db.schema)} and type <> all ($7::text[])`;

  const counted = await db.query<{ total: number }>(`select count(*)::int as total ${chosen}`, values);
  const rows = await selectJson<RejectedRow>(
    db,
    `select id::text, type, split_part(key, chr(31), 1) as "messageId", row_number as row, line, reason, data::text,
       edited, removed, rejected_at as "rejectedAt"
     ${chosen} and id > $8 order by r.id limit $9`,
    [...values, request.after ?? 0, request.limit ?? 50],
  );
  return { total: counted.rows[0]?.total ?? 0, rows: rows.map((row) => masked(config, row)) };
}

export interface ExportPage {
  /** Every key that some chosen row has, on the first page only. */
  readonly columns?: readonly string[];
  /** None after the last. `data` is a JSON object. */
  readonly rows: readonly Pick<RejectedRow, 'id' | 'reason' | 'data'>[];
}

/** Gives rows with their sensitive values, so it is for the command line only. */
export async function exportRejected(
  installation: Installation,
  request: RejectedSelection & { readonly type: string; readonly after?: string | undefined },
): Promise<ExportPage> {
  const config = await installation.config();
  const db = await installation.database();
  const values = rejectedValues(request, secretive(config));

  const object = `case jsonb_typeof(data) when 'object' then data else jsonb_build_object('${TEXT}', data) end`;
  const chosen = `from ${db.schema}.rejections r where ${isSelected(db.schema)}`;
  const { rows } = await db.query<ExportPage['rows'][number]>(
    `select id, reason, (${object})::text as data ${chosen} and id > $7 order by id limit ${EXPORT_PAGE_ROWS}`,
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
