import type { StaticCheck } from '../definition/check.js';
import type { Violation } from '../engine/row-run.js';
import type { Scope } from '../formula/formula.js';
import type { Connection, TextRow } from '../postgres/connection.js';
import { checkNamesOf } from '../store/rejections/broken-checks.js';
import type { StoredFindings } from '../store/rejections/findings.js';
import { cleanText } from '../values/clean-text.js';
import { parseJson, stringifyForJsonb } from '../values/json/json.js';
import { MAX_DIGITS } from '../values/numbers/number.js';
import { type BoundCheck, readPrimaryKey } from './bind-check.js';
import type { ScannedRows } from './find-violations.js';
import { VIOLATIONS } from './pre-scan.js';
import { Summary, violationOf } from './summary.js';
import { keyExpression, pagesOf, rowJson, scopeReader, withLongNumbersAsText } from './table-rows.js';
import type { Constraint } from './table-rules.js';

const LONGEST_MESSAGE = 4000;
/** A `json` column can hold a NUL or half a surrogate pair, and `jsonb` cannot. */
const MAY_NOT_FIT_JSONB = /\\u(0000|d[89a-f])/i;

/** Turns the violations of one run of a static check into rejected rows, errors and counts. */
export class StaticFindings {
  readonly summary: Summary;
  /** The rows found so far. Each takes the next number. */
  count = 0;

  constructor(
    private readonly connection: Connection,
    private readonly store: StoredFindings,
    private readonly check: StaticCheck,
    private readonly bound: BoundCheck,
  ) {
    const table = bound.table.name;
    this.summary = new Summary(bound.checks, table);

    for (const { name, kind, definition } of bound.constraints) {
      this.summary.counts.push({ name, kind, table, message: definition, errors: 0 });
    }
  }

  /** @param key tells this run's findings from those of others */
  async record(rows: ScannedRows, key: string, removed: boolean): Promise<void> {
    const { connection, bound } = this;
    const scopeOf = scopeReader(bound.table, this.check.timezone);

    const query = `
      select found.*, violations
      from (
        select row_id, json_agg(json_build_array(check_index, failure) order by check_index) as violations
        from ${VIOLATIONS} group by row_id
      ) b, lateral (
        select ${rowJson(bound.table)}, ${keyExpression(await readPrimaryKey(connection, bound.table))}
        from ${rows.from} where ${rows.isThatRow} offset 0
      ) found`;

    let writing: Promise<unknown> | undefined;
    try {
      for await (const page of pagesOf(connection, query)) {
        const found = page.map((row) => this.findingOf(row, scopeOf));
        await writing;
        writing = this.write(found, key, removed);
        writing.catch(() => {});
      }
    } finally {
      // A write that fails also fails the next fetch, whose error does not say why.
      await writing;
    }
  }

  private findingOf([data, sourceKey, violations]: TextRow, scopeOf: (json: string) => Scope) {
    const scope = scopeOf(data as string);
    const errors = (JSON.parse(violations as string) as [number, string | null][]).map(([index, failure]) => {
      const { message, check } = this.violationAt(index, scope, failure);
      return { message: cleanText(message, LONGEST_MESSAGE), check };
    });
    this.summary.add(errors);
    return { number: ++this.count, data, sourceKey, errors };
  }

  private violationAt(index: number, scope: Scope, failure: string | null): Violation {
    const { checks, constraints } = this.bound;
    const check = checks[index];
    if (check) return violationOf(check, scope, failure);

    const { name, kind, definition } = constraints[index - checks.length] as Constraint;
    return { message: `Constraint "${name}": ${definition} does not hold`, check: { name, kind } };
  }

  /** The only copy of a row is kept exactly, or the row is not removed. */
  private toKeep(json: string, sourceKey: string | null | undefined, removed: boolean): string {
    const readable = withLongNumbersAsText(json);
    if (!removed) return fitForJsonb(readable);
    if (readable === json) return json;

    throw new Error(
      `${sourceKey ? `The row ${sourceKey}` : 'A row'} of ${this.bound.table.name} has a number of over ${MAX_DIGITS} ` +
        'digits, which a rejected row cannot hold, so none was removed.',
    );
  }

  private write(found: readonly ReturnType<StaticFindings['findingOf']>[], key: string, removed: boolean) {
    const rejections = found.map(({ number, data, sourceKey, errors }) => {
      const reason = errors.map(({ message }) => message).join('; ');
      const checks = checkNamesOf(errors);
      return { number, data: this.toKeep(data as string, sourceKey, removed), key: sourceKey, reason, checks };
    });
    const entries = found.flatMap(({ number, errors }) =>
      errors.map(({ message, check }) => ({ number, message, ...check })),
    );

    return this.store.add(key, removed, rejections, entries);
  }
}

function fitForJsonb(json: string): string {
  return MAY_NOT_FIT_JSONB.test(json) ? stringifyForJsonb(parseJson(json)) : json;
}
