/** An error in its own words. They may quote a message, if the work that failed had one in hand. */
export function errorText(error: unknown): string {
  // A host with several addresses fails with one error for each, and no text of its own.
  if (error instanceof AggregateError && !error.message) return error.errors.map(errorText).join('; ');
  return error instanceof Error ? error.message : String(error);
}
