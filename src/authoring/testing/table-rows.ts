import { UsageError } from '../../errors/usage-error.js';
import { decodeResult } from '../../executor/decode.js';
import type { Database } from '../../postgres/database.js';
import { quoteName, quoteTable } from '../../postgres/quote.js';
import { findTable, readDataTypes } from '../../target/catalog.js';
import { codecFor, writeUntyped, writeUntypedArray } from '../../target/codecs/column-codec.js';
import type { DataType } from '../../target/table.js';
import { fromNative } from '../../values/json/native.js';
import { unknownName } from '../../values/nearest.js';
import type { ValueObject } from '../../values/value.js';

/** Writes and reads rows with the conversions that steps use, so that no number or time is altered. */
export class TableRows {
  private types: Map<number, DataType> | undefined;

  constructor(
    private readonly db: Database,
    private readonly timezone: string,
  ) {}

  async insert(name: string, rows: readonly ValueObject[]): Promise<void> {
    const table = await findTable(this.db, name);
    const types = new Map(table.columns.map((column) => [column.name, column.type]));

    for (const row of rows) {
      const values = Object.entries(row).map(([column, value]) => {
        const type = types.get(column);
        if (!type) throw new UsageError(unknownName('column', column, types.keys()));
        return codecFor(type, this.timezone).write(value);
      });

      const columns = Object.keys(row).map(quoteName);
      const given = `(${columns.join()}) overriding system value values (${values.map((_, at) => `$${at + 1}`).join()})`;
      await this.db.query(`insert into ${quoteTable(table)} ${values.length > 0 ? given : 'default values'}`, values);
    }

    for (const column of new Set(rows.flatMap(Object.keys))) await this.passGivenIds(quoteTable(table), column);
  }

  async select(name: string): Promise<ValueObject[]> {
    return this.query(`select * from ${quoteTable(await findTable(this.db, name))}`);
  }

  async query(text: string, values: readonly unknown[] = []): Promise<ValueObject[]> {
    this.types ??= new Map((await readDataTypes(this.db)).map(({ oid, type }) => [oid, type]));
    const result = await this.db.withConnection((connection) =>
      connection.execute(
        { name: '', text },
        values.map((value) => parameterOf(value, this.timezone)),
      ),
    );

    return decodeResult(result, this.types, this.timezone);
  }

  /** The next generated id must not collide with one that the test chose. */
  private async passGivenIds(table: string, column: string): Promise<void> {
    const [{ sequence } = {}] = await this.query('select pg_get_serial_sequence($1, $2) as sequence', [table, column]);
    if (!sequence) return;

    await this.db.query(
      `select setval($1::regclass, highest) from (select max(${quoteName(column)})::int8 as highest from ${table}) ids
       where highest >= (select last_value from ${sequence})`,
      [sequence],
    );
  }
}

function parameterOf(value: unknown, timezone: string): string | Buffer | null {
  if (Buffer.isBuffer(value)) return value;
  return (Array.isArray(value) ? writeUntypedArray : writeUntyped)(fromNative(value), timezone);
}
