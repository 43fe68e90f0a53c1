import type { Step } from '../definition/step.js';
import { TimedOut } from '../engine/requests.js';
import { ConstraintBroken } from '../engine/step-state.js';
import { classify, DatabaseFault, isPostgresError, type PostgresError } from '../postgres/error-class.js';
import { hasSensitiveFields } from '../source/mask.js';
import { ValueError } from '../values/value.js';
import type { StepPlan } from './plan/plan.js';
import type { Session } from './session.js';

const CONSTRAINT_KINDS: Readonly<Record<string, string>> = {
  '23502': 'notNull',
  '23503': 'references',
  '23505': 'unique',
  '23514': 'condition',
  '23P01': 'unique',
};

const UNKNOWN_OBJECT = ['3F000', '42704', '42725', '42883', '42P01'];

/** Whether some row of a shared statement may be to blame. */
export function blamesRow({ plan }: Session, error: unknown): boolean {
  return classify(error) === 'data' || plan.steps.some((step) => isUnknownName(step, error));
}

/**
 * A value for a column such as a `regclass` names nothing. An object that the statement itself lacks has a position in
 * its text, and one that a trigger lacks has the function as its context, where a value has at most its parameter.
 */
function isUnknownName(step: StepPlan | undefined, error: unknown): boolean {
  if (!step || !isPostgresError(error) || !UNKNOWN_OBJECT.includes(error.code)) return false;

  const isOfParameter = error.position === undefined && /^.*\$\d.*$/.test(error.where ?? '');
  if (step.kind === 'sql') return isOfParameter;

  const isOfValue = isOfParameter || (error.position === undefined && error.where === undefined);
  return isOfValue && step.table.columns.some(({ type }) => type.category === 'N' && type.name.startsWith('reg'));
}

/** What a statement's error means for its row. Throws it on if it is not the row's fault. */
export function failureOf(session: Session, step: Step | undefined, error: unknown): ValueError | TimedOut {
  if (!isPostgresError(error)) throw error;

  if (step && isUnknownName(session.plan.steps[step.slot], error)) return refusal(error, undefined);

  const errorClass = classify(error);
  if (errorClass === 'timeout') {
    return new TimedOut(`A statement took more than ${session.plan.type.statementTimeoutMs} ms.`);
  }
  if (errorClass !== 'data') throw error;

  if (error.code === '23505' && session.optimistic) {
    throw new DatabaseFault('contention', 'Another batch may have inserted the same key.', { cause: error });
  }
  // Rowgate wrote this statement and Postgres accepted it at load, so the table has changed since.
  if (step?.kind !== 'sql' && ['42804', '42846', '42725', '42809'].includes(error.code)) {
    throw new DatabaseFault('mismatch', error.message, { cause: error });
  }
  // The detail quotes the row. Masking would miss what a formula made of a secret, and one that the table held before.
  return refusal(error, hasSensitiveFields(session.plan.type.source) ? undefined : error.detail);
}

function refusal({ message, code, constraint, column }: PostgresError, detail: string | undefined): ValueError {
  const text = detail ? `${message}. ${detail}` : message;
  const kind = CONSTRAINT_KINDS[code];
  const name = constraint ?? column;
  return kind && name ? new ConstraintBroken(text, code, { name, kind }) : new ValueError(text, code);
}
