/** The request itself is wrong: an unknown type, a missing setting, an option that makes no sense. */
export class UsageError extends Error {
  override readonly name: string = 'UsageError';
}

/** The request names a type, a message or a row that does not exist. */
export class NotFound extends UsageError {}

/** The request was sound, but what it acts on has changed or does not allow it. */
export class Conflict extends UsageError {}
