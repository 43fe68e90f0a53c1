import type { Reply, SqlOperation } from '../../engine/requests.js';
import { decodeResult } from '../../executor/decode.js';
import { encodeParams } from '../../executor/encode.js';
import type { Connection, TextResult } from '../../postgres/connection.js';
import { readDataTypes } from '../../target/catalog.js';
import { readParameterWriters } from '../../target/codecs/parameter-codec.js';
import type { DataType } from '../../target/table.js';

/** Runs the statements of one run's `sql` tasks. Each runs once in a long while, so none is planned or kept prepared. */
export class TaskStatements {
  /** Those that results have had so far. An earlier task may have made one. */
  private readonly dataTypes = new Map<number, DataType | undefined>();

  constructor(private readonly timezone: string) {}

  /** Of the rows, it gives only the first. */
  async run(connection: Connection, operation: SqlOperation): Promise<Reply> {
    const { dataTypes, timezone } = this;
    const { step, params } = operation;
    // With no parameters the statement goes out at once, together with the start of its transaction.
    const writers = params.length > 0 ? await readParameterWriters(connection, step, timezone) : [];
    const result = await connection.execute(
      { name: '', text: step.text, keepsFirstRow: true },
      encodeParams(step, writers, params),
    );
    if (result.rows.length > 0) await this.learnTypes(connection, result);

    const rows = decodeResult(result, dataTypes, timezone);
    return { rows, count: result.rowCount ?? 1, handles: [], wrote: true };
  }

  private async learnTypes(connection: Connection, { fields }: TextResult): Promise<void> {
    const unknown = fields.map(({ dataTypeID }) => dataTypeID).filter((oid) => !this.dataTypes.has(oid));
    if (unknown.length === 0) return;

    const found = await readDataTypes(connection, unknown);
    for (const wanted of unknown) this.dataTypes.set(wanted, found.find(({ oid }) => oid === wanted)?.type);
  }
}
