import { rowJson } from '../../checks/table-rows.js';
import { DefinitionError } from '../../definition/definition-error.js';
import type { MessageType } from '../../definition/message-type.js';
import type { RowInput } from '../../engine/row-run.js';
import type { MessageInfo } from '../../formula/formula.js';
import { isWriteRefused, RemoteDatabase } from '../../plan/remote-database.js';
import type { Queryable } from '../../postgres/connection.js';
import type { Database } from '../../postgres/database.js';
import { classify } from '../../postgres/error-class.js';
import { quoteName, quoteTable } from '../../postgres/quote.js';
import { typeRow } from '../../source/type-row.js';
import type { LoadRecord } from '../../store/loads/load-record.js';
import { calling, settingCalls, targetSettingCalls } from '../../target/settings.js';
import { parseJson } from '../../values/json/json.js';
import type { RowSource } from './row-source.js';
import { CONTENT_KEY, SourceTable } from './source-table.js';

const PAGE_ROWS = 1000;

/**
 * The rows of a table or a query, copied once into Rowgate's schema. The load can then commit part by part, change its
 * own source, and go on after a kill, while every row keeps its number.
 */
export class CopiedSource implements RowSource {
  fraction: number | undefined;
  private count = 0;

  constructor(
    private readonly type: MessageType,
    private readonly record: LoadRecord,
    private readonly message: MessageInfo,
  ) {}

  /** @param goesOn the load has begun before, and keeps the copy that it made then */
  async copy(db: Database, table: SourceTable | undefined, goesOn: boolean): Promise<void> {
    await db.transaction(async (transaction) => {
      if (!goesOn) {
        await this.record.dropCopy(transaction);
        await transaction.query(calling(targetSettingCalls(db.schemaName, this.type.timezone)));
        await this.insertRows(db, transaction, table ?? (await SourceTable.openRemote(db, this.type)));
      }
      this.count = await this.record.countCopied(transaction);
    });
  }

  async *read(db: Queryable): AsyncIterable<RowInput[]> {
    const { type, message } = this;

    for (let after = 0; after < this.count; after += PAGE_ROWS) {
      const rows = await this.record.readCopied(db, after, after + PAGE_ROWS);
      this.fraction = (after + rows.length) / this.count;
      yield rows.map(({ number, key, data }) => {
        return { source: typeRow(type.source, parseJson(data), number), message, sourceKey: key };
      });
    }
  }

  private async insertRows(db: Database, transaction: Queryable, table: SourceTable | undefined): Promise<void> {
    const { sqlSource } = this.type;
    if (!sqlSource) return;

    const from =
      sqlSource.kind === 'query'
        ? `(${sqlSource.text}\n) t`
        : `${quoteTable(sqlSource.table)} t where (${sqlSource.where ?? 'true'}\n) ${table?.order}`;

    try {
      const data = table ? rowJson(table.table) : 'to_json(t.*)';
      const query = `select ${table?.keyText ?? CONTENT_KEY} as key, ${data}::text as data from ${from}`;
      const { connection, standIn } = sqlSource;

      if (standIn) await transaction.query(calling(settingCalls({ search_path: quoteName(standIn) })));
      if (!connection) return await this.record.copy(transaction, query);

      let copied = 0;
      await readRemote(new RemoteDatabase(db, connection), this.type.timezone, query, async (rows) => {
        await this.record.copyRows(transaction, copied, rows);
        copied += rows.length;
      });
    } catch (error) {
      if (!isWriteRefused(error) && classify(error) !== 'data' && classify(error) !== 'mismatch') throw error;

      const { location } = sqlSource.kind === 'query' ? sqlSource : sqlSource.table;
      throw new DefinitionError([{ location, message: `Postgres refuses the source: ${(error as Error).message}.` }]);
    }
  }
}

const FETCH = { name: '', text: 'fetch 1000 from source' };

/** Hands on the rows of a query in another database, a page at a time. All are read as they were at one moment. */
async function readRemote(
  remote: RemoteDatabase,
  timezone: string,
  query: string,
  onPage: (rows: readonly (readonly (string | null)[])[]) => Promise<void>,
): Promise<void> {
  // Its error is one of Rowgate's own database, and must not pass for an outage of the other.
  let failure: { readonly error: unknown } | undefined;

  await remote.read(timezone, async (link) => {
    await link.execute({ name: '', text: `declare source no scroll cursor for ${query}` });
    const fetch = async () => (await link.execute(FETCH)).rows;

    for (let rows = await fetch(); rows.length > 0 && !failure; rows = await fetch()) {
      await onPage(rows).catch((error: unknown) => {
        failure = { error };
      });
    }
  });
  if (failure) throw failure.error;
}
