import { nearest } from '../../values/nearest.js';
import { DefinitionError, describeLocation, type Problem } from '../definition-error.js';
import type { Location } from '../step.js';

/** Collects what is wrong with definitions, so that the user hears of it all at once. */
export class Problems {
  // Keyed, because a mistake in an anchored block is met once for each of its aliases.
  private readonly found = new Map<string, Problem>();
  private readonly doubts = new Map<string, Problem>();

  /** What is allowed, and is almost surely not what its writer meant. */
  get warnings(): Problem[] {
    return [...this.doubts.values()].sort(byPlace);
  }

  warn(location: Location, message: string): void {
    this.doubts.set(`${describeLocation(location)} ${message}`, { location, message });
  }

  add(location: Location, message: string): void {
    const oneLine = message.replace(/\s*[\r\n]\s*/g, ' ');
    this.found.set(`${describeLocation(location)} ${oneLine}`, { location, message: oneLine });
  }

  addToFile(file: string, message: string): void {
    this.add({ file, line: 1, column: 1 }, message);
  }

  /** Gives back the result of work that found no problem. Work may give no result only if it reported one. */
  orThrow<Result>(result: Result | undefined): Result {
    if (this.found.size > 0 || result === undefined) throw new DefinitionError([...this.found.values()].sort(byPlace));
    return result;
  }
}

function byPlace({ location: a }: Problem, { location: b }: Problem): number {
  if (a.file !== b.file) return a.file < b.file ? -1 : 1;
  return a.line - b.line || a.column - b.column;
}

const MOST_LISTED = 12;

/** `Unknown step "fnd". Did you mean "find"?`, or the choices where none is near. */
export function unknownName(what: string, name: string, candidates: Iterable<string>): string {
  const known = [...candidates];
  const suggestion = nearest(name, known);
  const unknown = `Unknown ${what} "${name}".`;

  if (suggestion !== undefined) return `${unknown} Did you mean "${suggestion}"?`;
  return known.length > 0 && known.length <= MOST_LISTED ? `${unknown} Expected one of: ${known.join(', ')}.` : unknown;
}
