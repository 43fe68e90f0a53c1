/** Whose fault an error is, and so what is done about it. */
export type ErrorClass =
  /** The message's: the step's Failure. */
  | 'data'
  /** A deadlock or a lost race: run it again. */
  | 'contention'
  | 'timeout'
  /** The database is down, full or read-only: wait. */
  | 'unavailable'
  /** A prepared statement no longer fits: prepare it again. */
  | 'stale'
  /** A table, column or privilege has gone: hold the type. */
  | 'mismatch'
  | 'bug';

/** A fault of the link or of a race that Rowgate noticed itself, where Postgres gave no SQLSTATE. */
export class DatabaseFault extends Error {
  override readonly name: string = 'DatabaseFault';

  constructor(
    readonly errorClass: ErrorClass,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** What Postgres says when it refuses a statement. */
export interface PostgresError extends Error {
  readonly code: string;
  readonly severity: string;
  readonly detail?: string;
  readonly constraint?: string;
  readonly column?: string;
  readonly routine?: string;
  /** The place in the statement's text. */
  readonly position?: string;
  /** What was under way, a line for each level. */
  readonly where?: string;
}

/** By SQLSTATE, else by its first two characters. Anything else is the message's fault. */
const CLASSES: Readonly<Record<string, ErrorClass>> = {
  '08': 'unavailable',
  '25006': 'unavailable',
  '25P02': 'contention',
  '25P03': 'unavailable',
  '26000': 'stale',
  '28': 'unavailable',
  '3D': 'unavailable',
  '3F': 'mismatch',
  '40001': 'contention',
  '40003': 'unavailable',
  '40P01': 'contention',
  '42501': 'mismatch',
  '42703': 'mismatch',
  '42704': 'mismatch',
  '42883': 'mismatch',
  '42P01': 'mismatch',
  '42P05': 'stale',
  '53': 'unavailable',
  '55P03': 'contention',
  '57': 'unavailable',
  '57014': 'timeout',
  '58': 'unavailable',
  XX: 'unavailable',
};

export function isPostgresError(error: unknown): error is PostgresError {
  return error instanceof Error && 'severity' in error && 'code' in error && typeof error.code === 'string';
}

export function classify(error: unknown): ErrorClass {
  if (error instanceof DatabaseFault) return error.errorClass;
  if (!isPostgresError(error)) return 'bug';

  if (error.code === '0A000' && error.routine === 'RevalidateCachedQuery') return 'stale';
  // A row-level policy that refuses a new row shares its SQLSTATE with a missing privilege.
  if (error.code === '42501' && error.routine === 'ExecWithCheckOptions') return 'data';
  // This is the code of any error that names none, as extensions raise for a bad value. Waiting would not mend that.
  if (error.code === 'XX000' && error.severity === 'ERROR') return 'bug';
  return CLASSES[error.code] ?? CLASSES[error.code.slice(0, 2)] ?? 'data';
}

/** Anything that pg throws, other than an answer from Postgres, is a fault of the link. */
export function fromClient(error: unknown): Error {
  if (isPostgresError(error) || error instanceof DatabaseFault) return error;

  const cause = error instanceof AggregateError ? error.errors[0] : error;
  const reason = cause instanceof Error ? cause.message : String(cause);
  return new DatabaseFault('unavailable', `Postgres cannot be reached: ${reason}`, { cause });
}
