import type { MessageType } from '../definition/message-type.js';
import { EMPTY_JOURNAL, journalOf } from '../engine/journal.js';
import { recycleKeyOf } from '../engine/row-keys.js';
import type { RowError, RowRun, StepPublication } from '../engine/row-run.js';
import type { Queryable } from '../postgres/connection.js';
import { maskText } from '../source/mask.js';
import { cleanText } from '../values/clean-text.js';
import { stringifyForJsonb } from '../values/json/json.js';
import { forgetText, type RowPlace } from './forget-rows.js';
import { LoadedKeys } from './loaded-keys.js';
import { addPublications } from './outbox.js';

import { checkNamesOf } from './rejections/broken-checks.js';

const LONGEST_MESSAGE = 4000;
/** An error shows the end of a long way through a loop. */
const LONGEST_PATH = 200;

/** An error text as it may be stored: masked, clean and capped. */
export function storable(type: MessageType, row: RowRun | undefined, text: string): string {
  return cleanText(row ? maskText(type.source, row.input.source, text) : text, LONGEST_MESSAGE);
}

/** Gathers what rows leave in Rowgate's own tables, and writes it with one statement for each table. */
export class RowRecords {
  private errors: object[] = [];
  private rejections: string[] = [];
  private journal: object[] = [];
  private rerun: RowPlace[] = [];
  private publications: StepPublication[] = [];
  private readonly published = new WeakSet<StepPublication>();
  private readonly loadedKeys: LoadedKeys | undefined;

  constructor(private readonly type: MessageType) {
    this.loadedKeys = LoadedKeys.of(type);
  }

  /**
   * A row that has ended.
   * @param ranBefore it may have left a journal or a rejected row, which this run replaces
   * @param passed rows after it have finished, so its journal must say that it has not
   */
  addRow(
    key: string,
    attempt: number,
    row: RowRun,
    { ranBefore, passed }: { ranBefore: boolean; passed: boolean },
  ): void {
    this.addPublications(row);
    if (ranBefore) this.rerun.push({ type: this.type.name, key, number: row.rowNumber });
    this.loadedKeys?.add(key, row, ranBefore);
    if (row.finished) return;

    for (const error of row.errors) this.addError(key, attempt, row, 'error', error);
    if (row.rejected && this.type.rejectedRows) this.addRejection(key, row);
    this.addJournal(key, row, journalOf(row) ?? (passed ? EMPTY_JOURNAL : undefined));
  }

  /** What a row that is still under way has committed. */
  addProgress(key: string, row: RowRun): void {
    this.addPublications(row);
    this.addJournal(key, row, journalOf(row));
  }

  addError(key: string, attempt: number, row: RowRun | undefined, severity: 'error' | 'fatal', error: RowError): void {
    this.errors.push({
      key,
      attempt,
      row_number: row?.rowNumber,
      step: error.step,
      severity,
      code: error.code,
      check_name: error.check?.name,
      check_kind: error.check?.kind,
      message: storable(this.type, row, error.message),
      path: row?.trail.slice(-LONGEST_PATH).map(({ step, state }) => ({ step: step.name, outcome: state.outcome })),
    });
  }

  get empty(): boolean {
    const lists = [this.errors, this.rejections, this.journal, this.rerun, this.publications];
    return lists.every(({ length }) => length === 0) && (this.loadedKeys?.isEmpty ?? true);
  }

  /** Sends all that has been gathered. True if that includes messages to publish. */
  async write(db: Queryable): Promise<boolean> {
    const { schema } = db;
    const { errors, rejections, journal, rerun, publications } = this;
    [this.errors, this.rejections, this.journal, this.rerun, this.publications] = [[], [], [], [], []];

    const run = (rows: readonly unknown[], text: string, json = JSON.stringify(rows)): unknown =>
      rows.length > 0 && db.query(text, [this.type.name, json]);
    const forget = (table: string): unknown =>
      rerun.length > 0 && db.query(forgetText(schema, table), [JSON.stringify(rerun)]);

    await Promise.all([
      forget('journal'),
      forget('rejections'),
      run(
        journal,
        `insert into ${schema}.journal (type, key, row_number, entries)
         select $1, * from json_to_recordset($2) as r (key text, row_number int, entries text)
         on conflict (type, key, row_number) do update set entries = excluded.entries`,
      ),
      run(
        errors,
        `insert into ${schema}.error_log
           (type, key, attempt, row_number, step, severity, code, check_name, check_kind, message, path)
         select $1, * from json_to_recordset($2) as r (key text, attempt int, row_number int, step text, severity text,
           code text, check_name text, check_kind text, message text, path jsonb)`,
      ),
      run(
        rejections,
        `insert into ${schema}.rejections
           (type, key, row_number, line, reason, data, source_key, recycle_key, edited, check_names)
         select $1, key, row_number, line, reason, coalesce(data, 'null'), source_key, recycle_key, edited, check_names
         from json_to_recordset($2) as r (key text, row_number int, line int, reason text, data jsonb,
           source_key text, recycle_key text, edited boolean, check_names text)`,
        `[${rejections.join()}]`,
      ),
      this.loadedKeys?.write(db),
      addPublications(db, publications),
    ]);
    return publications.length > 0;
  }

  private addJournal(key: string, row: RowRun, entries: string | undefined): void {
    if (entries !== undefined) this.journal.push({ key, row_number: row.rowNumber, entries });
  }

  private addRejection(key: string, row: RowRun): void {
    const { number, line = null, data, error } = row.input.source;
    const reason = storable(this.type, row, row.errors.map(({ message }) => message).join('; '));
    const { sourceKey = null, edited = false } = row.input;
    const keys = { key, source_key: sourceKey, recycle_key: recycleKeyOf(this.type, row) ?? null };
    const why = { reason, check_names: checkNamesOf(row.errors, error) };
    this.rejections.push(stringifyForJsonb({ ...keys, ...why, row_number: number, line, data, edited }));
  }

  private addPublications({ trail, settled, input }: RowRun): void {
    if (input.earlierRun) this.addPublications(input.earlierRun);

    for (let index = 0; index < settled; index++) {
      const { publication, effect } = trail[index] as RowRun['trail'][number];
      if (!publication || effect !== 'write' || this.published.has(publication)) continue;

      this.published.add(publication);
      this.publications.push(publication);
    }
  }
}
