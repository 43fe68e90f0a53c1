import type { Step } from '../definition/step.js';
import { TimedOut } from '../engine/requests.js';
import { ConstraintBroken } from '../engine/step-state.js';
import { classify, DatabaseFault, isPostgresError, type PostgresError } from '../postgres/error-class.js';
import { hasSensitiveFields } from '../source/mask.js';
import { ValueError } from '../values/value.js';
import type { Session } from './session.js';

const CONSTRAINT_KINDS: Readonly<Record<string, string>> = {
  '23502': 'notNull',
  '23503': 'references',
  '23505': 'unique',
  '23514': 'condition',
  '23P01': 'unique',
};

/** What a statement's error means for its row. Throws it on if it is not the row's fault. */
export function failureOf(session: Session, step: Step | undefined, error: unknown): ValueError | TimedOut {
  if (!isPostgresError(error)) throw error;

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
