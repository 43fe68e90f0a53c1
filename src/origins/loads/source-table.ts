import { readPrimaryKey, requireTable } from '../../checks/bind-check.js';
import { keyExpression, rowJson } from '../../checks/table-rows.js';
import type { TableSource } from '../../definition/check.js';
import { DefinitionError } from '../../definition/definition-error.js';
import type { MessageType } from '../../definition/message-type.js';
import type { RowInput, RowRun } from '../../engine/row-run.js';
import { KEEP } from '../../formula/formula.js';
import { missingColumns } from '../../plan/check-names.js';
import { RemoteDatabase } from '../../plan/remote-database.js';
import type { Queryable } from '../../postgres/connection.js';
import type { Database } from '../../postgres/database.js';
import { classify } from '../../postgres/error-class.js';
import { arrayLiteral, quoteName, quoteTable } from '../../postgres/quote.js';
import { type ColumnCodec, codecFor } from '../../target/codecs/column-codec.js';
import { readingCatalog, valueSettingCalls } from '../../target/settings.js';
import { changeText } from '../../target/statements.js';
import type { Table } from '../../target/table.js';
import { columnOf } from '../../target/table.js';
import { parseJson, stringifyJson } from '../../values/json/json.js';
import { ValueError } from '../../values/value.js';

const PLACE = [
  { name: 'tableoid', cast: 'oid' },
  { name: 'ctid', cast: 'tid' },
];

/** A row with no key is known by all that it holds. */
export const CONTENT_KEY = `json_build_object('md5', md5(to_json(t.*)::text))::text`;
const PLACE_KEY = `json_build_object('tableoid', t.tableoid, 'ctid', t.ctid, 'md5', md5(to_json(t.*)::text))::text`;

/** `afterRow` could not be applied to one of some rows. */
export class AfterRowRefused extends Error {
  constructor(
    reason: string,
    readonly code: string | undefined,
  ) {
    super(`source.afterRow failed: ${reason}`);
  }
}

/** Whether a row is what this JSON from its table says. */
export function isUnchangedRow({ source }: RowInput, json: string): boolean {
  return stringifyJson(parseJson(json)) === stringifyJson(source.data);
}

/** The table that a type reads its rows from. */
export class SourceTable {
  /** Identifies a row `t`. */
  readonly keyText: string;
  private readonly key: readonly { readonly name: string; readonly cast: string }[];
  private readonly codecs: ReadonlyMap<string, ColumnCodec>;

  private constructor(
    readonly table: Table,
    private readonly primaryKey: readonly string[],
    private readonly afterRow: TableSource['afterRow'],
    private readonly timezone: string,
  ) {
    const hasKey = primaryKey.length > 0;
    this.keyText = hasKey ? keyExpression(primaryKey) : table.stored ? PLACE_KEY : CONTENT_KEY;
    this.key = hasKey ? primaryKey.map((name) => ({ name, cast: columnOf(table, name).type.cast })) : PLACE;
    this.codecs = new Map(table.columns.map(({ name, type }) => [name, codecFor(type, timezone)]));
  }

  /** Undefined if the type reads no table of this database. Throws `DefinitionError`. */
  static async open(db: Database, { sqlSource, timezone }: MessageType): Promise<SourceTable | undefined> {
    return sqlSource?.kind === 'table' && !sqlSource.connection ? SourceTable.read(db, sqlSource, timezone) : undefined;
  }

  /** The same for a table of another database, which can only be copied. */
  static async openRemote(db: Database, { sqlSource, timezone }: MessageType): Promise<SourceTable | undefined> {
    if (sqlSource?.kind !== 'table' || !sqlSource.connection) return undefined;

    const remote = new RemoteDatabase(db, sqlSource.connection);
    return remote.guarded(() => SourceTable.read(remote.db, sqlSource, timezone));
  }

  private static async read(db: Database, sqlSource: TableSource, timezone: string): Promise<SourceTable> {
    const { afterRow } = sqlSource;
    const table = await readingCatalog(db, (connection) => requireTable(connection, sqlSource.table));
    const problems = missingColumns(table, typeof afterRow === 'object' ? afterRow : []);
    if (afterRow && !table.stored) {
      problems.push({
        location: sqlSource.table.location,
        message: `"afterRow" needs a table, and ${table.name} is none.`,
      });
    }
    if (problems.length > 0) throw new DefinitionError(problems);

    return new SourceTable(table, await readPrimaryKey(db, table), afterRow, timezone);
  }

  /** Rows are read in the order of the primary key. */
  get order(): string {
    return this.primaryKey.length > 0 ? `order by ${this.primaryKey.map((name) => `t.${quoteName(name)}`)}` : '';
  }

  get changesRows(): boolean {
    return this.afterRow !== undefined;
  }

  /**
   * The JSON that each of these rows has now, by its key.
   * @param locks them, if `afterRow` is to change them
   */
  async read(db: Queryable, inputs: readonly RowInput[], locks: boolean): Promise<Map<string, string>> {
    const keys = inputs.flatMap(({ sourceKey }) => sourceKey ?? []);
    if (keys.length === 0 || !this.table.stored) return new Map();

    const terms = this.key.map(
      ({ name, cast }, index) => `t.${quoteName(name)} = (given.key::json ->> $${index + 2}::text)::${cast}`,
    );
    const strength = this.afterRow === 'delete' ? 'for update' : 'for no key update';
    const lock = locks && this.afterRow ? strength : '';
    // Values must be spelled as they were in the copy, in a transaction or not. Postgres tests this before it reads.
    const inZone = `(select ${valueSettingCalls(this.timezone).join(' || ')}) is not null`;

    const { rows } = await db.query<{ key: string; data: string }>(
      `select key, data from unnest($1::text[]) as given (key), lateral (
         select ${rowJson(this.table)}::text as data from ${quoteTable(this.table)} t
         where ${inZone} and ${terms.join(' and ')} and ${this.keyText} = given.key offset 0 ${lock}) found`,
      [arrayLiteral(keys), ...this.key.map(({ name }) => name)],
    );
    return new Map(rows.map(({ key, data }) => [key, data]));
  }

  /** Applies `afterRow` to the source rows of these. Throws `AfterRowRefused`. */
  async change(db: Queryable, rows: readonly RowRun[]): Promise<void> {
    if (!this.afterRow) return;

    try {
      const byColumns = new Map<string, (string | null)[][]>();
      for (const row of rows) {
        const set = this.valuesOf(row);
        const columns = JSON.stringify([...set.keys()]);
        const key: Record<string, string> = JSON.parse(row.input.sourceKey as string);

        const texts = [...this.key.map(({ name }) => key[name] ?? null), ...set.values()];
        byColumns.get(columns)?.push(texts) ?? byColumns.set(columns, [texts]);
      }
      for (const [columns, texts] of byColumns) await this.send(db, JSON.parse(columns), texts);
    } catch (error) {
      if (!(error instanceof ValueError) && classify(error) !== 'data') throw error;
      throw new AfterRowRefused((error as Error).message, (error as ValueError).code);
    }
  }

  private valuesOf(row: RowRun): Map<string, string | null> {
    const values = new Map<string, string | null>();

    for (const { name, formula } of typeof this.afterRow === 'object' ? this.afterRow : []) {
      const value = formula.evaluate(row);
      if (value !== KEEP) values.set(name, (this.codecs.get(name) as ColumnCodec).write(value));
    }
    return values;
  }

  private async send(db: Queryable, columns: readonly string[], rows: readonly (string | null)[][]): Promise<void> {
    const { table, primaryKey } = this;
    const set = this.afterRow === 'delete' ? undefined : columns.map((name) => columnOf(table, name));
    if (set?.length === 0) return;

    const terms = primaryKey.map((name) => ({ column: columnOf(table, name), operator: 'eq' as const }));
    const text = changeText(
      { ...table, mayLock: true, partitionKey: [] },
      { terms, found: terms.length === 0, set },
      [],
    );
    const arrays = (rows[0] ?? []).map((_, index) => arrayLiteral(rows.map((texts) => texts[index] ?? null)));
    await db.query(text, arrays);
  }
}
