import type { Step } from '../definition/step.js';
import { TimedOut } from '../engine/requests.js';
import { ConstraintBroken } from '../engine/step-state.js';
import type { StepPlan } from '../plan/plan.js';
import { classify, isPostgresError, type PostgresError, UNIQUE_VIOLATION } from '../postgres/error-class.js';
import { hasSensitiveFields } from '../source/mask.js';
import { ValueError } from '../values/value.js';
import type { Session } from './session.js';

const CONSTRAINT_KINDS: Readonly<Record<string, string>> = {
  '23502': 'notNull',
  '23503': 'references',
  [UNIQUE_VIOLATION]: 'unique',
  '23514': 'condition',
  '23P01': 'unique',
};

const UNKNOWN_OBJECT = ['3F000', '42704', '42725', '42883', '42P01'];

/** Whether the error is a step's Failure. Any other is for the pipeline to judge. */
export function isFailure({ plan }: Session, step: Step | undefined, error: unknown): boolean {
  return classify(error) === 'data' || isUnknownName(step && plan.steps[step.slot], error);
}

/**
 * A value for a type such as `regclass` names nothing. An object that a statement itself lacks comes with a position in
 * that statement's text, and one that an `sql` step drops or alters has no context.
 */
function isUnknownName(step: StepPlan | undefined, error: unknown): boolean {
  if (!step || !isPostgresError(error) || !UNKNOWN_OBJECT.includes(error.code)) return false;

  const isOfValue = error.position === undefined && error.internalQuery === undefined;
  if (step.kind === 'sql') return isOfValue && error.where !== undefined;
  return isOfValue && step.table.columns.some(({ type }) => type.category === 'N' && type.name.startsWith('reg'));
}

/** What a statement's error means for its row. Throws it on if it is not the row's fault. */
export function stepFailureOf(session: Session, step: Step | undefined, error: unknown): ValueError | TimedOut {
  if (!isPostgresError(error)) throw error;
  if (classify(error) === 'timeout') {
    return new TimedOut(`A statement took more than ${session.plan.type.statementTimeoutMs} ms.`);
  }
  if (!isFailure(session, step, error)) throw error;

  // The detail quotes the row. Masking would miss what a formula made of a secret, and one that the table held before.
  const { source, allSteps } = session.plan.type;
  const hasSecrets = hasSensitiveFields(source) || allSteps.some(({ reads }) => reads.sensitive);
  return refusal(error, hasSecrets ? undefined : error.detail);
}

function refusal({ message, code, constraint, column }: PostgresError, detail: string | undefined): ValueError {
  const text = detail ? `${message}. ${detail}` : message;
  const kind = CONSTRAINT_KINDS[code];
  const name = constraint ?? column;
  return kind && name ? new ConstraintBroken(text, code, { name, kind }) : new ValueError(text, code);
}
