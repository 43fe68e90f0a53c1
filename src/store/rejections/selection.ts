import type { Config } from '../../definition/config.js';
import { UsageError } from '../../errors/usage-error.js';
import type { Queryable } from '../../postgres/connection.js';
import { selectJson } from '../../postgres/select-json.js';
import { normalPath } from '../../source/paths.js';
import { RAW_TEXT } from '../../source/source-row.js';
import type { StoreAccess } from '../access.js';
import type { RecordStatus } from '../messages/states.js';
import { holds, holdsVisibly, OF_TYPE, prepareSearch, type Reach } from '../search/search.js';
import { checksumOf, listChanged, readShown, shownOf } from '../search/shown.js';
import { brokeCheck } from './broken-checks.js';
import { type LoadOfRow, loadOf, OBSTACLES, obstacleOfLoad } from './obstacles.js';
import { REJECTION_PLACE, type RejectionPlace } from './rejections.js';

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

/** A change to every rejected row must be asked for with `all`. */
export interface RejectedChange extends RejectedSelection {
  readonly all?: boolean | undefined;
  /** As the list, or the one row, gave it. No other row is then touched. */
  readonly shown?: string | undefined;
}

/** What the audit log says of a change. Throws if it chooses nothing. */
export function auditDetailOf({ type, search, all, shown, ...others }: RejectedChange) {
  if (!all && [type, search, shown, ...Object.values(others)].every((given) => given === undefined)) {
    throw new UsageError('Choose rejected rows by type, id, message, check or search, or ask for all of them (--all).');
  }
  return { ...others, all, searched: search === undefined ? undefined : true };
}

const REASON = { table: 'rejections', text: 'reason' };
const DATA = { table: 'rejections', text: 'data::text', isViewed: true };
const ROW_HASH = `hashtext(id || ' ' || version)`;

/** An aggregate over the rows of a list. */
const SHOWN_ROWS = shownOf('max(id)', ROW_HASH);

/** A condition on the rejections `r`, over the eight parameters that `rejectedValues` gives. */
function isSelected(schema: string): string {
  return `${OF_TYPE}
    and ($2::bigint[] is null or id = any ($2))
    and ($3::text is null or split_part(key, chr(31), 1) = $3)
    and ($4::text is null or ${brokeCheck(schema, '$4')})
    and ($5::text[] is null or type = any ($5) or ${holdsVisibly(DATA, 6)})
    and ($6::text[] is null or ($8 and ${holds(REASON, 6)}) or ${holds(DATA, 6)} or ${holdsVisibly(DATA, 6)})`;
}

export async function rejectedValues(store: StoreAccess, selection: RejectedSelection): Promise<unknown[]> {
  const { type, ids, messageId, check, reach } = selection;
  const search = await prepareSearch(store, { type, reach, search: selection.search?.trim() }, [REASON, DATA]);
  return [type, rowIds(ids), messageId, check, reach?.types, ...search.values, reach?.searchesReasons ?? true];
}

export interface ListedRow extends RejectionPlace {
  readonly type: string;
}

/** The selected rows, oldest first. With `shown`, only those of that list, which must not have changed. */
export async function listedRows(
  db: Queryable,
  values: readonly unknown[],
  shown: string | undefined,
): Promise<{ rows: ListedRow[]; unlisted: number }> {
  const list = shown === undefined ? undefined : readShown(shown);
  const { rows: found } = await db.query<ListedRow & { checksum: string }>(
    `select type, ${REJECTION_PLACE}, ${checksumOf(ROW_HASH)}::text as checksum
     from ${db.schema}.rejections r where ${isSelected(db.schema)} group by id order by id`,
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
  /** What its load read, such as a file. */
  readonly source: string | null;
  readonly row: number | null;
  readonly line: number | null;
  readonly reason: string;
  /** JSON. Sensitive values read `***1`, `***2`, …; an edit keeps each value by keeping its mask. */
  readonly data: string;
  readonly edited: boolean;
  /** A static check took it out of its table. */
  readonly removed: boolean;
  readonly rejectedAt: string;
  /** Why it can be neither mended nor recycled as things stand. */
  readonly obstacle: string | null;
}

interface StoredRow extends Omit<RejectedRow, 'source' | 'obstacle'> {
  readonly load: LoadOfRow | null;
  /** That of its message. */
  readonly status: RecordStatus | null;
}

export type RejectedListing = RejectedSelection & {
  readonly limit?: number | undefined;
  readonly after?: string | undefined;
};
export type RejectedList = { total: number; shown: string; rows: RejectedRow[] };

/** Oldest first, with nothing masked. */
export async function selectRejected(store: StoreAccess, request: RejectedListing): Promise<RejectedList> {
  const db = await store.database();
  const values = await rejectedValues(store, request);
  const chosen = `from ${db.schema}.rejections r where ${isSelected(db.schema)}`;

  // One statement, so that the count is of the rows on show.
  const [found] = await selectJson<Omit<RejectedList, 'rows'> & { rows: StoredRow[] }>(
    db,
    `select count(*) as total, ${SHOWN_ROWS} as shown, array(
       select to_json(page) from (
         select id::text, version, (select ${SHOWN_ROWS} from (select r.id, r.version) alone) as shown, type,
           split_part(key, chr(31), 1) as "messageId", row_number as row, line, reason, data::text, edited, removed,
           rejected_at as "rejectedAt",
           ${loadOf(db.schema, 'r.type', 'r.key')} as load,
           (select status from ${db.schema}.message_records m where m.type = r.type and m.key = r.key) as status
         ${chosen} and id > $9 order by r.id limit $10) page) as rows
     ${chosen}`,
    [...values, request.after ?? 0, request.limit ?? 50],
  );
  const { rows, ...counted } = found as NonNullable<typeof found>;
  const config = await store.config();
  return { ...counted, rows: rows.map((row) => withObstacle(config, row)) };
}

function withObstacle({ types }: Config, { load, status, ...row }: StoredRow): RejectedRow {
  const type = types.find(({ name }) => name === row.type);
  const ofMessage = status === 'waiting' || status === 'retrying' ? OBSTACLES.withWorkers : null;
  const obstacle = type ? (obstacleOfLoad(type, load) ?? ofMessage) : OBSTACLES.noType;
  return { ...row, source: load?.source ?? null, obstacle };
}

export interface ExportPage {
  /** Every key that some chosen row has, on the first page only. */
  readonly columns?: readonly string[];
  /** None after the last. `data` is a JSON object. */
  readonly rows: readonly Pick<RejectedRow, 'id' | 'version' | 'reason' | 'data'>[];
}

/** Gives rows with their sensitive values, so it is for the command line only. */
export async function exportRejected(
  store: StoreAccess,
  request: RejectedSelection & { readonly type: string; readonly after?: string | undefined },
): Promise<ExportPage> {
  const config = await store.config();
  const db = await store.database();
  const values = await rejectedValues(store, request);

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
