import { drive } from '../../batch/driver.js';
import { insertAll } from '../../batch/insert-all.js';
import type { Session } from '../../batch/session.js';
import { isBroken, rejectedAtOnce } from '../../checks/flow-checks.js';
import type { RowInput, RowRun } from '../../engine/row-run.js';
import { arrayLiteral } from '../../postgres/quote.js';
import type { PlannedType } from '../planned-type.js';
import { dropRejections, dropReplaced } from '../rejected/drop.js';
import { type Rejection, selectRejections, withJournal } from '../rejected/rejections.js';
import { RowRecords } from '../row-records.js';
import type { LoadRecord } from './load-record.js';
import type { Screen } from './screen.js';
import { holds, type SourceTable } from './source-table.js';

/** What the parts of one load share. */
export interface LoadContext {
  readonly planned: PlannedType;
  readonly record: LoadRecord;
  readonly screen: Screen;
  /** Undefined unless the rows come from a table. */
  readonly table: SourceTable | undefined;
}

/** Some rows of a load, within a transaction that the caller begins and commits. */
export class LoadPart {
  rows: readonly RowRun[] = [];
  /** What earlier runs rejected of the same source rows. This run takes over from them. */
  private earlier: readonly Rejection[] = [];
  private readonly rowRecords: RowRecords;
  private readonly schema: string;

  constructor(
    private readonly context: LoadContext,
    private readonly session: Session,
  ) {
    this.schema = context.planned.db.schema;
    this.rowRecords = new RowRecords(this.schema, session.plan.type);
  }

  /** @param commit makes a commit in mid-flow real, and begins the next transaction */
  async run(inputs: readonly RowInput[], carefully: boolean, commit?: () => Promise<void>): Promise<void> {
    const { session } = this;
    const { record, table } = this.context;

    const checkpoint = async (rows: readonly RowRun[]): Promise<void> => {
      this.rowRecords.addProgress(record.key, rows.at(-1) as RowRun);
      await session.checked(this.rowRecords.write(session.connection));
      await commit?.();
    };

    const ready = await session.checked(this.prepare(inputs));
    const inserted = await insertAll(session, ready);
    this.rows = inserted ?? (await drive(session, [ready], { carefully, checkpoint: commit && checkpoint }))[0] ?? [];

    const finished = table?.changesRows ? this.rows.filter((row) => row.finished) : [];
    if (table) await session.checked(table.change(session.connection, finished));
  }

  /** Runs only the rows that break a check. */
  async reject(inputs: readonly RowInput[]): Promise<void> {
    const ready = await this.session.checked(this.prepare(inputs));
    this.rows = ready.filter(isBroken).map((input) => rejectedAtOnce(this.session.plan, input));
  }

  /** @param counts false where the load is refused as a whole, so that its rows replace no older ones */
  async record(counts: boolean): Promise<void> {
    const { session, schema, rows, rowRecords } = this;
    const { planned, record } = this.context;
    const { connection, plan } = session;
    const { attempts } = record.stored;

    for (const row of rows) {
      const ranBefore = rows.length === 1 || row.input.recorded !== undefined;
      rowRecords.addRow(record.key, attempts, row, { ranBefore, passed: false });
    }
    await session.checked(rowRecords.write(connection));

    const ran = new Set(this.earlier.length > 0 ? rows.filter(isDealtWith).map(({ input }) => input.sourceKey) : []);
    const taken = this.earlier.filter(({ sourceKey }) => ran.has(sourceKey ?? ''));
    await dropRejections(connection, schema, plan.type, taken);

    if (counts) await dropReplaced(connection, schema, plan.type, [[record.key, rows]]);
    await planned.review(session, rows);
  }

  private async prepare(given: readonly RowInput[]): Promise<readonly RowInput[]> {
    const { connection, plan } = this.session;
    const { record, screen } = this.context;
    const inputs = await this.unchanged(given);

    // Only an earlier attempt, or a lone row that commits in mid-flow, can have left a journal.
    const mayHaveRun = record.stored.attempts > 1 || given.length === 1;
    const journals = mayHaveRun ? await record.journals(connection, (given[0]?.source.number ?? 1) - 1) : new Map();
    const inherited = await this.inherit(inputs);
    const resumed =
      journals.size + inherited.size === 0
        ? inputs
        : inputs.map((input) => {
            const entries = journals.get(input.source.number) ?? inherited.get(input.sourceKey ?? null);
            return withJournal(plan.type, input, entries);
          });
    return screen.check(this.session, resumed);
  }

  /** A source row that has changed since it was copied may have been loaded by another run. It is left alone. */
  private async unchanged(inputs: readonly RowInput[]): Promise<readonly RowInput[]> {
    const { table } = this.context;
    if (!table?.changesRows) return inputs;

    const current = await table.read(this.session.connection, inputs, true);
    return inputs.filter((input) => {
      const json = current.get(input.sourceKey ?? '');
      return json !== undefined && holds(input, json);
    });
  }

  /** The journals that earlier runs left of these source rows, by their keys. */
  private async inherit(inputs: readonly RowInput[]): Promise<Map<string | null, string | null>> {
    if (inputs[0]?.sourceKey === undefined) return new Map();

    const { connection, plan } = this.session;
    const keys = arrayLiteral(inputs.map(({ sourceKey }) => sourceKey ?? null));
    this.earlier = await selectRejections(
      connection,
      this.schema,
      `and source_key is not null and md5(source_key) = any (array(select md5(unnest($3::text[])))) and key <> $2
       for update of r`,
      [plan.type.name, this.context.record.key, keys],
    );
    return new Map(this.earlier.map(({ sourceKey, journal }) => [sourceKey, journal]));
  }
}

/** It has loaded or been rejected. Any other row is still to run. */
export function isDealtWith(row: RowRun): boolean {
  return row.finished || row.rejected;
}
