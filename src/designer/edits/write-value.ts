import { stringify } from 'yaml';
import { isMapping } from '../../definition/document/place.js';
import type { JsonSchema, Path } from '../protocol.js';
import { schemasAt } from '../schema-paths.js';

/** A scalar that is written just so, such as a number with all its digits. */
export class Bare {
  constructor(readonly text: string) {}
}

/** A list's element that has a text already. In a block, that begins with its dash. */
export class Element {
  constructor(
    readonly value: unknown,
    readonly lines: readonly string[],
    readonly inFlow: boolean,
  ) {}
}

/** What follows a key's colon: the rest of that line, and any lines below it, not yet indented. */
export interface Written {
  readonly head: string;
  readonly body: readonly string[];
}

/** Lines that a `|` block gives back unchanged. */
const FITS_BLOCK = /^\S[^\n]*(\n([^\n]*\S[^\n]*)?)*(?<!\n\n)$/;

/** A value on one line. Within brackets, more characters need quotes. */
export function writeInline(value: unknown, inFlow: boolean): string {
  if (value instanceof Bare) return value.text;
  if (value instanceof Element) return writeInline(value.value, inFlow);
  if (Array.isArray(value)) return `[${value.map((each) => writeInline(each, true)).join(', ')}]`;
  if (isMapping(value)) {
    const pairs = entriesIn(value).map(([key, each]) => `${writeInline(key, true)}: ${writeInline(each, true)}`);
    return pairs.length > 0 ? `{ ${pairs.join(', ')} }` : '{}';
  }
  if (typeof value !== 'string') return JSON.stringify(value ?? null);

  const endsEarly = value === '<<' || /\p{C}/u.test(value) || (inFlow && /[,[\]{}]/.test(value));
  if (!endsEarly && stringify(value, { lineWidth: 0 }) === `${value}\n`) return value;
  return /["\\]/.test(value) && !/['\p{C}]/u.test(value) ? `'${value}'` : JSON.stringify(value);
}

/** A value in the manual's style: blocks, but brackets for a list of scalars and for a few options. */
export function writeBlock(value: unknown, at: Path, schema: JsonSchema): Written {
  if (value instanceof Element) return writeBlock(value.value, at, schema);
  if (typeof value === 'string' && value.includes('\n') && FITS_BLOCK.test(value) && !/[^\P{C}\n]/u.test(value)) {
    return { head: value.endsWith('\n') ? '|' : '|-', body: value.replace(/\n$/, '').split('\n') };
  }
  if (fitsOneLine(value, at, schema)) return { head: writeInline(value, false), body: [] };

  const body = Array.isArray(value)
    ? value.flatMap((each, index) =>
        each instanceof Element && !each.inFlow ? each.lines : elementLines(writeBlock(each, [...at, index], schema)),
      )
    : entriesIn(value as object).flatMap(([key, each]) => pairLines(key, writeBlock(each, [...at, key], schema)));
  return { head: '', body };
}

export function pairLines(key: string, { head, body }: Written): string[] {
  return [`${writeInline(key, false)}: ${head}`.trimEnd(), ...indented(body, 2)];
}

export function elementLines({ head, body }: Written): string[] {
  const [first, ...rest] = head === '' ? body : [head, ...body];
  return [`- ${first}`, ...indented(rest, 2)];
}

export function indented(lines: readonly string[], spaces: number): string[] {
  return lines.map((line) => line && ' '.repeat(spaces) + line);
}

function fitsOneLine(value: unknown, at: Path, schema: JsonSchema): boolean {
  if (isScalar(value)) return true;

  const values = Array.isArray(value) ? value : entriesIn(value as object).map(([, each]) => each);
  if (values.length === 0) return true;
  if (Array.isArray(value)) return values.every(isScalar);

  const isFlat = (each: unknown) => isScalar(each) || (Array.isArray(each) && each.every(isScalar));
  const isOptions = schemasAt(schema, at).some(({ properties }) => properties && !('name' in properties));
  return at.length > 0 && isOptions && !isSource(at) && values.every(isFlat);
}

/** It goes on to hold the fields. */
function isSource(at: Path): boolean {
  return at.length === 1 && at[0] === 'source';
}

function isScalar(value: unknown): boolean {
  return typeof value !== 'object' || value === null || value instanceof Bare;
}

function entriesIn(mapping: object): [string, unknown][] {
  return Object.entries(mapping).filter(([, value]) => value !== undefined);
}
