/** A file of an installed package. The group is the package's name. */
const PACKAGE_FILE = /(?<![^\s'"(])[^\s'"(]*\bnode_modules[\\/]((?:@[\w.-]+[\\/])?[\w.-]+)[^\s'")]*/g;

/** An error in its own words. They may quote a message, if the work that failed had one in hand. */
export function errorText(error: unknown): string {
  // A host with several addresses fails with one error for each, and no text of its own.
  if (error instanceof AggregateError && !error.message) return error.errors.map(errorText).join('; ');
  return withoutPackagePaths(error instanceof Error ? error.message : String(error));
}

/** The calls that led to an error, innermost first, as `at NAME (PLACE)`. They quote no message. */
export function framesOf(error: unknown): string[] {
  const { message = '', stack = '' } = Object(error) as Partial<Error>;
  return withoutPackagePaths(stack.slice(stack.indexOf(message) + message.length)).match(/\bat .*/g) ?? [];
}

/** Node names the files of packages in stacks and when a module is missing. A user can act only on the package's name. */
function withoutPackagePaths(text: string): string {
  return text.replace(PACKAGE_FILE, '$1');
}
