import { violating } from '../../checks/flow-checks.js';
import { journalOf } from '../../engine/journal.js';
import type { RowInput, RowRun } from '../../engine/row-run.js';
import type { Progress, Work } from '../../executor/execution.js';
import type { Session } from '../../executor/session.js';
import type { Ending, Part } from '../../pipeline/origin.js';
import { DatabaseFault } from '../../postgres/error-class.js';
import { typeRow } from '../../source/type-row.js';
import type { Rejection } from '../../store/rejections/rejections.js';
import { Rejections } from '../../store/rejections/rejections.js';
import { RowRecords } from '../../store/row-records.js';
import { parseJson, stringifyJson } from '../../values/json/json.js';
import { dropRejections, dropReplaced } from '../rejected/drop.js';
import { inputOf, resumeFromTable, withJournal } from '../rejected/rejected-input.js';
import type { LoadContext, LoadCursor, LoadState } from './load-cursor.js';
import { isDealtWith } from './load-cursor.js';
import { isUnchangedRow } from './source-table.js';

const CHANGED_MID_ROW = 'The row has committed some work, and has since changed in its table. Recycle it.';

/** Some rows of a load, which commit together with the record of how far the load has come. */
export class LoadPart implements Part<RowInput> {
  private readonly rows: LoadRows;
  private taken: readonly RowInput[] = [];
  private state: LoadState;
  private paused: RowRun | undefined;

  constructor(
    private readonly context: LoadContext,
    private readonly cursor: LoadCursor,
    private readonly session: Session,
    private readonly inputs: readonly RowInput[],
  ) {
    this.rows = new LoadRows(context, session);
    this.state = cursor.state;
  }

  async claim(): Promise<Work> {
    const { inputs } = this;
    const commits = inputs.length === 1 ? 'anywhere' : 'betweenRows';
    return { jobs: [await this.rows.prepare(inputs, true)], commits, isLoad: true };
  }

  async record({ ran: [rows = []], pause }: Progress): Promise<Ending> {
    const { cursor, inputs } = this;
    let hasPublished = true;

    if (pause === 'midRow') await this.rows.recordProgress(rows.at(-1) as RowRun);
    else {
      this.taken = pause ? upTo(inputs, rows) : inputs;
      hasPublished = await this.rows.record(rows, true);
      this.state = cursor.after(this.taken, rows);
    }
    await this.context.record.save(this.session.connection, cursor.state, this.state, 'running');
    // The commit need not wait for the disk: the next save fails if a crash has lost this one, and the last save waits.
    return hasPublished ? 'commit' : 'commitSoon';
  }

  ended({ ran: [rows = []], pause }: Progress): readonly RowInput[] | undefined {
    this.paused = rows.at(-1);
    if (pause === 'midRow') return undefined;

    this.cursor.advance(this.state, rows);
    return this.taken;
  }

  /** A commit in mid-flow gives up the lock on the source row, so another load may have gone on with it. */
  async reclaim(): Promise<void> {
    const { record, table } = this.context;
    const { connection } = this.session;
    const row = this.paused as RowRun;
    if (row.input.sourceKey === undefined || journalOf(row) === undefined) return;

    if (table?.changesRows) await table.read(connection, [row.input], true);
    if (await record.holdJournal(connection, row.rowNumber)) return;
    throw new DatabaseFault('contention', 'Another load has taken the row over.');
  }
}

/** The inputs as far as the last row that ran. */
export function upTo(inputs: readonly RowInput[], rows: readonly RowRun[]): readonly RowInput[] {
  const last = rows.at(-1)?.rowNumber ?? 0;
  return inputs.filter(({ source }) => source.number <= last);
}

/** Prepares and records the rows of a load, within a transaction. */
export class LoadRows {
  /** What earlier runs rejected of the same source rows. This run takes over from them. */
  private earlier: readonly Rejection[] = [];
  /** The rows whose committed values have changed since another load left them in mid-flow, by number. */
  private readonly clashing = new Map<number, RowInput>();
  private readonly rowRecords: RowRecords;

  private hasPaused = false;
  private lastKept = 0;

  constructor(
    private readonly context: LoadContext,
    private readonly session: Session,
  ) {
    this.rowRecords = new RowRecords(session.plan.type);
  }

  /** What a row that is still under way has committed. */
  async recordProgress(row: RowRun): Promise<void> {
    this.hasPaused = true;
    await this.keepIfBegun(row);
    this.rowRecords.addProgress(this.context.record.key, row);
    await this.rowRecords.write(this.session.connection);
  }

  /**
   * True if they have published something.
   * @param counts false where the load is refused as a whole, so that its rows replace no older ones
   */
  async record(rows: readonly RowRun[], counts: boolean): Promise<boolean> {
    const { rowRecords } = this;
    const { record, table } = this.context;
    const { connection, plan } = this.session;

    if (table?.changesRows)
      await table.change(
        connection,
        rows.filter((row) => row.finished),
      );
    // A row whose committed values have changed takes over its journal only as it is rejected. The journal thus belongs
    // to the rejected row, which has the old values, and never to this load's copy with the new ones.
    const clashed = rows.filter((row) => row.rejected && this.clashing.has(row.rowNumber)).map(({ input }) => input);
    await record.adoptJournals(connection, clashed);

    for (const row of rows) {
      if (!isDealtWith(row)) await this.keepIfBegun(row);

      const ranBefore = this.hasPaused || row.input.recorded !== undefined;
      rowRecords.addRow(record.key, record.stored.attempts, row, { ranBefore, passed: false });
    }
    const hasPublished = await rowRecords.write(connection);

    const ran = new Set(this.earlier.length > 0 ? rows.filter(isDealtWith).map(({ input }) => input.sourceKey) : []);
    const taken = this.earlier.filter(({ sourceKey }) => ran.has(sourceKey ?? ''));
    await dropRejections(connection, plan.type, taken);
    if (counts) await dropReplaced(connection, plan.type, [[record.key, rows]]);
    return hasPublished;
  }

  /** @param adopts go on with the source rows that other loads have left in mid-flow */
  async prepare(given: readonly RowInput[], adopts = false): Promise<readonly RowInput[]> {
    const { connection, plan } = this.session;
    const { record, checks } = this.context;
    const inputs = await this.unchanged(given);

    const mayAdopt = adopts && inputs[0]?.sourceKey !== undefined;
    if (mayAdopt) await this.adopt(inputs);

    // Only another load, an earlier attempt, or a lone row that commits in mid-flow can have left a journal.
    const mayHaveRun = mayAdopt || record.stored.attempts > 1 || given.length === 1;
    const journals = mayHaveRun ? await record.journals(connection, (given[0]?.source.number ?? 1) - 1) : new Map();
    const earlier = await this.lockEarlier(inputs);
    const resumed = inputs.map((input) => {
      const clashing = this.clashing.get(input.source.number);
      if (clashing) return clashing;

      const entries = journals.get(input.source.number);
      const rejection = earlier.get(input.sourceKey ?? null);
      if (entries || !rejection?.journal) return withJournal(plan.type, input, entries);

      const kept = inputOf(plan.type, { ...rejection, number: input.source.number }, input.message);
      return resumeFromTable(plan.type, kept, input, rejection.journal);
    });
    return checks.check(this.session, resumed);
  }

  private async keepIfBegun(row: RowRun): Promise<void> {
    const { source, sourceKey } = row.input;
    if (sourceKey !== undefined || source.number === this.lastKept || journalOf(row) === undefined) return;

    this.lastKept = source.number;
    await this.context.record.keepBegunRow(this.session.connection, source.number, stringifyJson(source.data));
  }

  /** Goes on with the rows that other loads have left in mid-flow, unless a value that they committed has changed. */
  private async adopt(inputs: readonly RowInput[]): Promise<void> {
    const { connection, plan } = this.session;
    const { record } = this.context;
    const fitting: RowInput[] = [];
    this.clashing.clear();

    for (const { number, data, entries } of await record.begunElsewhere(connection, inputs)) {
      const input = inputs.find(({ source }) => source.number === number) as RowInput;
      const kept = { ...input, source: typeRow(plan.type.source, parseJson(data), number) };
      const resumed = resumeFromTable(plan.type, kept, input, entries);

      if (resumed.source === input.source) fitting.push(input);
      else this.clashing.set(number, resumed);
    }
    await record.adoptJournals(connection, fitting);
  }

  /**
   * A source row that has changed since it was copied may have been loaded by another run. It is left alone, unless
   * it has committed in mid-flow: then it is rejected, which hands its journal to the next run.
   */
  private async unchanged(inputs: readonly RowInput[]): Promise<readonly RowInput[]> {
    const { table, record } = this.context;
    if (!table?.changesRows) return inputs;

    const { connection } = this.session;
    const current = await table.read(connection, inputs, true);
    const jsonOf = (input: RowInput) => current.get(input.sourceKey ?? '');
    const present = inputs.filter((input) => jsonOf(input) !== undefined);
    const changed = new Set(present.filter((input) => !isUnchangedRow(input, jsonOf(input) as string)));
    if (changed.size === 0) return present;

    const begun = new Set((await record.begunRows(connection)).map(({ number }) => number));
    return present.flatMap((input) => {
      if (!changed.has(input)) return input;
      return begun.has(input.source.number) ? violating(input, { message: CHANGED_MID_ROW }) : [];
    });
  }

  /** What earlier runs rejected of these source rows, by their keys. */
  private async lockEarlier(inputs: readonly RowInput[]): Promise<Map<string | null, Rejection>> {
    if (inputs[0]?.sourceKey === undefined) return new Map();

    const rejections = new Rejections(this.session.connection, this.session.plan.type.name);
    const keys = inputs.map(({ sourceKey }) => sourceKey ?? null);
    this.earlier = await rejections.lockOfSourceRows(keys, this.context.record.key);
    return new Map(this.earlier.map((rejection) => [rejection.sourceKey, rejection]));
  }
}
