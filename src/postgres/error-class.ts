/** What kind of fault an error points to. Whose it is may show only when the work is tried again: see `pipeline/`. */
export type ErrorClass =
  /** The message's: the step's Failure. */
  | 'data'
  /** A deadlock or a lost race: run it again. */
  | 'contention'
  | 'timeout'
  /** The transaction passed a limit of the server, on locks, memory or time: try a smaller one. */
  | 'limit'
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
  /** The statement within a function that failed to be parsed. */
  readonly internalQuery?: string;
  /** What was under way, a line for each level. */
  readonly where?: string;
}

/** By SQLSTATE, else by its first two characters. Anything else is the message's fault. */
const CLASSES: Readonly<Record<string, ErrorClass>> = {
  '08': 'unavailable',
  '25006': 'unavailable',
  '25P02': 'contention',
  '25P03': 'unavailable',
  '25P04': 'limit',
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
  '53200': 'limit',
  '53400': 'limit',
  '55P03': 'contention',
  '57': 'unavailable',
  '57014': 'timeout',
  '58': 'unavailable',
  XX: 'unavailable',
};

/** The routines through which PL/pgSQL, PL/Python, PL/Perl and PL/Tcl raise what a function's author has written. */
const RAISING_ROUTINES = [
  'exec_stmt_raise',
  'exec_stmt_assert',
  'PLy_elog_impl',
  'plperl_call_perl_func',
  'throw_tcl_error',
];

export const UNIQUE_VIOLATION = '23505';
export const IN_FAILED_TRANSACTION = '25P02';
export const LOCK_NOT_AVAILABLE = '55P03';

/** The code of any error that names none: a transient one within Postgres, or an extension's refusal of a value. */
export const UNNAMED_ERROR = 'XX000';

export function isPostgresError(error: unknown): error is PostgresError {
  return error instanceof Error && 'severity' in error && 'code' in error && typeof error.code === 'string';
}

export function classify(error: unknown): ErrorClass {
  if (error instanceof DatabaseFault) return error.errorClass;
  if (!isPostgresError(error)) return 'bug';

  // Rowgate's own function raises this for a workflow's run that another process has taken over.
  if (error.code === '57RG1') return 'unavailable';
  // The user's code may give an error any SQLSTATE.
  if (RAISING_ROUTINES.includes(error.routine ?? '')) return 'data';
  if (error.code === '0A000' && error.routine === 'RevalidateCachedQuery') return 'stale';
  // A table that is published for replication, and has no replica identity, refuses every update and delete.
  if (error.routine === 'CheckCmdReplicaIdentity') return 'mismatch';
  // A row-level policy that refuses a new row shares its SQLSTATE with a missing privilege.
  if (error.code === '42501' && error.routine === 'ExecWithCheckOptions') return 'data';

  if (error.code === UNNAMED_ERROR && error.severity === 'ERROR') return 'data';
  return CLASSES[error.code] ?? CLASSES[error.code.slice(0, 2)] ?? 'data';
}

/** Anything that pg throws, other than an answer from Postgres, is a fault of the link. */
export function fromClient(error: unknown): Error {
  if (isPostgresError(error) || error instanceof DatabaseFault) return error;

  const cause = error instanceof AggregateError ? error.errors[0] : error;
  const reason = cause instanceof Error ? cause.message : String(cause);
  return new DatabaseFault('unavailable', `Postgres cannot be reached: ${reason}`, { cause });
}
