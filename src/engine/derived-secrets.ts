import type { Step } from '../definition/step.js';
import type { Formula } from '../formula/formula.js';
import { isPostgresError } from '../postgres/error-class.js';
import { hideSecrets } from '../source/hide-secrets.js';
import { derivedSecrets, secretsOf } from '../source/mask.js';
import { unlessValueError } from '../values/value.js';
import type { RowRun } from './row-run.js';

/** A step that answers from the journal evaluates nothing, and yet its row may hold what its formulas once made. */
export function noteDerivedBy(row: RowRun, step: Step): void {
  for (const { formula } of valuesOf(step)) if (formula.reads.sensitive) unlessValueError(() => formula.evaluate(row));
}

function valuesOf(step: Step): readonly { readonly formula: Formula<unknown> }[] {
  return [
    ...('match' in step ? step.match : []),
    ...('set' in step ? step.set : []),
    ...('setOnInsert' in step ? step.setOnInsert : []),
    ...('params' in step ? step.params : []),
    ...(step.kind === 'http' ? [{ formula: step.path }, ...step.query, ...step.headers, ...(step.body ?? [])] : []),
  ];
}

/** The row's sensitive values, and what formulas made of them. */
export function allSecretsOf({ program, input }: RowRun): string[] {
  return [...secretsOf(program.type.source, input.source), ...(derivedSecrets.get(input.source) ?? [])];
}

/** Masks the row's secrets in an error that is about to leave it, and gives the error back. */
export function maskedError<Thrown>(row: RowRun, error: Thrown): Thrown {
  const secrets = allSecretsOf(row);
  if (secrets.length === 0 || !(error instanceof Error)) return error;

  error.message = hideSecrets(error.message, secrets);
  // Postgres quotes a row there as it holds it, which masking may not recognise.
  if (isPostgresError(error)) Object.assign(error, { detail: undefined });
  return error;
}

/** Both kinds are masked in one go: with a part of it masked first, a whole value would no longer be found. */
export function maskDerived(row: RowRun): void {
  if (!derivedSecrets.has(row.input.source)) return;

  const secrets = allSecretsOf(row);
  for (const [index, error] of row.errors.entries()) {
    row.errors[index] = { ...error, message: hideSecrets(error.message, secrets) };
  }
  if (row.jobEnd) row.jobEnd = { ...row.jobEnd, reason: hideSecrets(row.jobEnd.reason, secrets) };
}
