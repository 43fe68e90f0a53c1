/** The request itself is wrong: an unknown type, a missing setting, an option that makes no sense. */
export class UsageError extends Error {
  override readonly name: string = 'UsageError';
}
