import type { Names } from '../../formula/names.js';
import { DefinitionError, describeLocation, type Problem } from '../definition-error.js';
import type { Location } from '../step.js';
import type { WrittenScalar } from './written-scalar.js';

export type Key = string | number;

/** Where a value stands in its file, and how it was written. */
export interface WrittenOrigin {
  readonly location: Location;
  readonly keyLocation?: Location | undefined;
  readonly scalar?: WrittenScalar | undefined;
  /** In the file's order. */
  readonly children?: Map<Key, WrittenOrigin> | undefined;
  /** A child was dropped after its problem was reported, so that whatever seems to be missing here is not reported again. */
  incomplete?: boolean;
  /** Noted while the definition is built, for editors. */
  site?: FormulaSite;
}

/** What a formula at a place may name. Where one stands, also how it is compiled, and the result if it was sound. */
export interface FormulaSite {
  readonly names: Names;
  readonly compile?: (text: string, names: Names) => unknown;
  readonly formula?: unknown;
}

/** Plain data, and the place of its top. */
export interface Document {
  readonly value: unknown;
  readonly place: Place;
}

/** A path into a document, at which problems can be reported. A path that the file lacks stands at its parent. */
export class Place {
  constructor(
    readonly origin: WrittenOrigin,
    private readonly problems: Problems,
    /** Set for data that has no text, where the path is all that tells one place from another. */
    private readonly path?: string,
  ) {}

  get location(): Location {
    return this.origin.location;
  }

  get keyLocation(): Location {
    return this.origin.keyLocation ?? this.origin.location;
  }

  get scalar(): WrittenScalar | undefined {
    return this.origin.scalar;
  }

  at(...keys: readonly Key[]): Place {
    let { origin, path } = this;

    for (const key of keys) {
      origin = origin.children?.get(key) ?? { location: origin.location };
      if (path !== undefined) path = path === '' ? String(key) : `${path}.${key}`;
    }
    return new Place(origin, this.problems, path);
  }

  /** The entries of the mapping that stands here, in the file's order: an object would put keys like `2027` first. */
  entries<Entry>(mapping: Readonly<Record<string, Entry>> = {}): [name: string, value: Entry, place: Place][] {
    const written = [...(this.origin.children?.keys() ?? [])].map(String);
    const names = [...new Set([...written, ...Object.keys(mapping)])].filter((name) => Object.hasOwn(mapping, name));

    return names.map((name) => [name, mapping[name] as Entry, this.at(name)]);
  }

  /** Whether the file has this key here, even if its value was refused. */
  has(key: Key): boolean {
    return this.origin.children?.has(key) ?? false;
  }

  /** The mapping that stands here, with a stand-in for each refused value, so that its name is still known. */
  withRefused<Entry>(
    mapping: Readonly<Record<string, Entry>> | undefined,
    standIn: NoInfer<Entry>,
  ): Record<string, Entry> {
    const written = [...(this.origin.children?.keys() ?? [])];
    return mapping ? { ...Object.fromEntries(written.map((name) => [name, standIn])), ...mapping } : {};
  }

  /** @param offset a position within the text that stands here */
  report(message: string, offset?: number): void {
    const inside = offset === undefined ? undefined : this.scalar?.locate(offset);
    this.add(inside ?? this.location, message);
  }

  /** For `validate` to show. The definition still loads. */
  warn(message: string, offset: number): void {
    this.problems.warn(this.scalar?.locate(offset) ?? this.location, message);
  }

  noteFormula(site: FormulaSite): void {
    this.origin.site = site;
    this.problems.formulaPlaces.push(this);
  }

  reportKey(message: string): void {
    this.add(this.keyLocation, message);
  }

  /** Reports that the mapping here lacks something, unless that may be a key which was refused already. */
  reportMissing(message: string): void {
    if (!this.origin.incomplete) this.reportKey(message);
  }

  private add(location: Location, message: string): void {
    this.problems.add(location, this.path ? `${this.path}: ${message}` : message);
  }
}

/** A document for data that was built in code. Its problems name their path. */
export function plainDocument(value: unknown, file: string, problems: Problems): Document {
  return { value, place: new Place({ location: { file, line: 1, column: 1 } }, problems, '') };
}

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Collects what is wrong with definitions, so that the user hears of it all at once. */
export class Problems {
  /** Where formulas have been compiled, for checks beyond those of loading. */
  readonly formulaPlaces: Place[] = [];

  // Keyed, because a mistake in an anchored block is met once for each of its aliases.
  private readonly foundErrors = new Map<string, Problem>();
  private readonly foundWarnings = new Map<string, Problem>();

  /** What is allowed, and is almost surely not what its writer meant. */
  get warnings(): Problem[] {
    return [...this.foundWarnings.values()].sort(byPlace);
  }

  get errors(): Problem[] {
    return [...this.foundErrors.values()].sort(byPlace);
  }

  warn(location: Location, message: string): void {
    this.foundWarnings.set(`${describeLocation(location)} ${message}`, { location, message });
  }

  add(location: Location, message: string): void {
    const oneLine = message.replace(/\s*[\r\n]\s*/g, ' ');
    this.foundErrors.set(`${describeLocation(location)} ${oneLine}`, { location, message: oneLine });
  }

  addToFile(file: string, message: string): void {
    this.add({ file, line: 1, column: 1 }, message);
  }

  /** Gives back the result of work that found no problem. Work may give no result only if it reported one. */
  orThrow<Result>(result: Result | undefined): Result {
    if (this.foundErrors.size > 0 || result === undefined) throw new DefinitionError(this.errors);
    return result;
  }
}

function byPlace({ location: a }: Problem, { location: b }: Problem): number {
  if (a.file !== b.file) return a.file < b.file ? -1 : 1;
  return a.line - b.line || a.column - b.column;
}
