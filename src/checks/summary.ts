import type { Check } from '../definition/check.js';
import type { Violation } from '../engine/row-run.js';
import type { Formula, Scope } from '../formula/formula.js';
import { splitTemplate } from '../formula/parse.js';
import type { CheckCount } from '../store/check-runs.js';
import { takesValue } from '../target/statements.js';
import { describe } from '../values/text.js';
import { ValueError } from '../values/value.js';

/** Counts the rows that break each check, and each constraint that Postgres enforced. */
export class Summary {
  readonly counts: CheckCount[];

  /** @param table the one that is checked; with none, a line names the table that its check refers to */
  constructor(checks: readonly Check[], table?: string) {
    this.counts = checks.map((check) => ({
      name: check.name,
      kind: check.kind,
      table: table ?? (check.kind === 'references' ? check.table.name : null),
      message: describeCheck(check),
      errors: 0,
    }));
  }

  /** @param errors those of one row */
  add(errors: readonly Violation[]): void {
    const broken = new Set<CheckCount>();
    for (const { check } of errors) if (check) broken.add(this.countOf(check));
    for (const count of broken) count.errors++;
  }

  /** Takes in what an earlier part of the same run counted. */
  merge(counts: readonly CheckCount[]): void {
    for (const count of counts) this.countOf(count).errors += count.errors;
  }

  private countOf({ name, kind, table = null }: { name: string; kind: string; table?: string | null }): CheckCount {
    const known = this.counts.find((count) => count.name === name && count.kind === kind);
    if (known) return known;

    const count = { name, kind, table, message: 'A constraint that Postgres enforces', errors: 0 };
    this.counts.push(count);
    return count;
  }
}

/** What a check asks of every row. */
function describeCheck(check: Check): string {
  if (check.message) return withoutPlaceholders(check.message.text);

  switch (check.kind) {
    case 'unique':
      return `${listed(check.values)} must be unique`;
    case 'notNull':
      return `${listed(check.values)} must have a value`;
    case 'condition':
      return `${check.condition.text} must hold`;
    case 'references':
      return `${check.table.name} must have a row with that ${check.match.map(({ column }) => column).join(', ')}`;
  }
}

/** The error of a row that breaks a check. */
export function violationOf(check: Check, scope: Scope, failure?: string | null): Violation {
  const message = failure ? `Check "${check.name}" failed: ${failure}` : messageFor(check, scope);
  return { message, check: { name: check.name, kind: check.kind } };
}

function messageFor(check: Check, scope: Scope): string {
  try {
    return check.message?.evaluate(scope) ?? `Check "${check.name}": ${describeViolation(check, scope)}`;
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
    return `Check "${check.name}" is broken. (Its message failed: ${error.message})`;
  }
}

function describeViolation(check: Check, scope: Scope): string {
  const shown = (name: string, formula: Formula): string => `${name} ${describe(formula.evaluate(scope))}`;

  switch (check.kind) {
    case 'unique':
      return `several rows have ${check.values.map((value) => shown(value.text, value)).join(', ')}`;
    case 'notNull':
      return `no value for ${listed(check.values.filter((value) => value.evaluate(scope) === null))}`;
    case 'condition':
      return `${check.condition.text} does not hold`;
    case 'references': {
      const wanted = check.match.filter(takesValue).map(({ column, formula }) => shown(column, formula));
      return `${check.table.name} has no matching row for ${wanted.join(', ')}`;
    }
  }
}

function listed(formulas: readonly Formula[]): string {
  return formulas.map(({ text }) => text).join(', ');
}

function withoutPlaceholders(template: string): string {
  return splitTemplate(template)
    .map((part) => (part.kind === 'literal' ? part.value : '…'))
    .join('');
}
