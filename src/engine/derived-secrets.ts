import type { Step } from '../definition/step.js';
import type { Formula } from '../formula/formula.js';
import { hideSecrets } from '../source/hide-secrets.js';
import { secretsOf } from '../source/mask.js';
import type { SourceRow } from '../source/source-row.js';
import { isList, isObject } from '../values/kinds.js';
import { toText } from '../values/text.js';
import { type Value, ValueError } from '../values/value.js';
import type { RowRun } from './row-run.js';

/** A result this short, such as a card's last digits or a length, is how a text may speak of a secret. */
const LONGEST_SHOWN = 4;

/** What formulas have made of each row's sensitive values, in its checks and in any of its runs. */
const derived = new WeakMap<SourceRow, Set<string>>();

export function noteDerived(source: SourceRow, value: Value, timezone: string): void {
  if (isList(value) || isObject(value)) {
    for (const part of Object.values(value)) noteDerived(source, part, timezone);
    return;
  }

  const text = typeof value === 'boolean' ? '' : toText(value, timezone);
  if (text.length > LONGEST_SHOWN) derived.set(source, (derived.get(source) ?? new Set<string>()).add(text));
}

/** A step that answers from the journal evaluates nothing, and yet its row may hold what its formulas once made. */
export function noteDerivedBy(row: RowRun, step: Step): void {
  for (const { formula } of valuesOf(step)) {
    try {
      if (formula.reads.sensitive) formula.evaluate(row);
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
    }
  }
}

function valuesOf(step: Step): readonly { readonly formula: Formula<unknown> }[] {
  return [
    ...('match' in step ? step.match : []),
    ...('set' in step ? step.set : []),
    ...('setOnInsert' in step ? step.setOnInsert : []),
    ...('params' in step ? step.params : []),
  ];
}

/** The row's sensitive values, and what formulas made of them. */
export function allSecretsOf({ program, input }: RowRun): string[] {
  return [...secretsOf(program.type.source, input.source), ...(derived.get(input.source) ?? [])];
}

/** Both kinds are masked in one go: with a part of it masked first, a whole value would no longer be found. */
export function maskDerived(row: RowRun): void {
  if (!derived.has(row.input.source)) return;

  const secrets = allSecretsOf(row);
  for (const [index, error] of row.errors.entries()) {
    row.errors[index] = { ...error, message: hideSecrets(error.message, secrets) };
  }
  if (row.jobEnd) row.jobEnd = { ...row.jobEnd, reason: hideSecrets(row.jobEnd.reason, secrets) };
}
