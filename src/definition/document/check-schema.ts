import type { z } from 'zod';
import { nearest, unknownName } from '../../values/nearest.js';
import { type Document, isMapping, type Key, type Place } from './place.js';

type Issue = z.core.$ZodIssue;
type Path = readonly Key[];

const MAX_ROUNDS = 4;

const KINDS: Readonly<Record<string, string>> = {
  string: 'a text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  object: 'a mapping',
  record: 'a mapping',
  array: 'a list',
};

/**
 * Checks a document by a schema and reports every problem. So that later checks can report theirs in the same go, it
 * then mends the document, in place, by respelling or dropping what it refused, and gives what is left.
 *
 * @param isVital tells the paths that later checks cannot do without; a bad value there gives undefined
 */
export function checkSchema<Schema extends z.ZodType>(
  schema: Schema,
  document: Document,
  isVital: (path: Path) => boolean = () => false,
): z.output<Schema> | undefined {
  let usable = true;

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const result = schema.safeParse(document.value, { reportInput: true, error: describe });
    if (result.success) return usable ? result.data : undefined;

    // Keys come first: a misspelt key would also show as a missing one.
    const issues = result.error.issues.flatMap(narrow);
    const respelled = issues.filter((issue) => issue.code === 'unrecognized_keys' && mendKeys(document, issue));
    const waiting = new Set(respelled.map((issue) => issue.path.join('\0')));

    for (const issue of issues) {
      if (issue.code === 'unrecognized_keys' || waiting.has(issue.path.slice(0, -1).join('\0'))) continue;
      if (!mendValue(document, issue) || isVital(issue.path as Path)) usable = false;
    }
    if (!usable && respelled.length === 0) break;
  }
  return undefined;
}

/** Gives an issue the message that it will be reported with. That of unknown keys carries the known ones. */
function describe(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'unrecognized_keys':
      return Object.keys((issue.inst as z.ZodObject).shape).join(' ');
    case 'invalid_type':
      return expected([KINDS[issue.expected] ?? issue.expected], issue.input);
    case 'invalid_value':
      return typeof issue.input === 'string'
        ? unknownName('value', issue.input, issue.values.map(String))
        : expected(issue.values.map(String), issue.input);
    case 'invalid_union':
      return expected(issue.errors.flat().flatMap(kindsWanted), issue.input);
    case 'invalid_key':
      return issue.issues[0]?.message;
    case 'too_small':
      return issue.origin === 'number' ? `This must be at least ${issue.minimum}.` : 'This must not be empty.';
    case 'too_big':
      return `This must be at most ${issue.maximum}${issue.origin === 'string' ? ' characters long' : ''}.`;
    default:
      return undefined;
  }
}

function kindsWanted(issue: Issue): string[] {
  if (issue.code === 'invalid_union') return issue.errors.flat().flatMap(kindsWanted);
  if (issue.code === 'invalid_value') return issue.values.map(String);
  return issue.code === 'invalid_type' ? [KINDS[issue.expected] ?? issue.expected] : [];
}

function expected(kinds: readonly string[], input: unknown): string {
  const wanted = `Expected ${[...new Set(kinds)].join(' or ')}`;

  if (input === null || input === undefined) return `${wanted}, but there is no value.`;
  if (typeof input === 'object') return `${wanted}, not ${Array.isArray(input) ? 'a list' : 'a mapping'}.`;
  return `${wanted}, not ${typeof input === 'string' ? JSON.stringify(input.slice(0, 60)) : String(input)}.`;
}

/** Of a union's alternatives, only the one that is of the value's kind has anything useful to say. */
function narrow(issue: Issue): Issue[] {
  if (issue.code !== 'invalid_union') return [issue];

  const meant = issue.errors.map((issues) => issues.flatMap(narrow)).find((issues) => !issues.some(isOfOtherKind));
  return meant?.map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] })) ?? [issue];
}

function isOfOtherKind(issue: Issue): boolean {
  if (issue.path.length > 0) return false;
  if (issue.code === 'invalid_value') return typeof issue.input !== typeof issue.values[0];
  return issue.code === 'invalid_type' || issue.code === 'invalid_union';
}

/** Reports unknown keys and takes them out. True if one of them could be given its right spelling. */
function mendKeys(document: Document, issue: z.core.$ZodIssueUnrecognizedKeys): boolean {
  const { value, place } = follow(document, issue.path as Path);
  const known = issue.message.split(' ');
  let respelled = false;
  if (!isMapping(value)) return false;

  for (const key of issue.keys) {
    const meant = nearest(key, known);
    place.at(key).reportKey(unknownName('key', key, known));

    if (meant !== undefined && !Object.hasOwn(value, meant)) {
      value[meant] = value[key];
      place.origin.children?.set(meant, place.at(key).origin);
      respelled = true;
    } else {
      place.origin.incomplete = true;
    }
    delete value[key];
  }
  return respelled;
}

/** Reports a bad or missing value. True if it could be taken out. */
function mendValue(document: Document, issue: Issue): boolean {
  const key = issue.path.at(-1) as Key | undefined;
  const { value: parent, place } = follow(document, issue.path.slice(0, -1) as Path);

  if (key === undefined) {
    place.report(issue.input === null ? 'This file is empty.' : issue.message);
    return false;
  }
  if (isMapping(parent) && issue.input === undefined && parent[key] === undefined) {
    place.reportMissing(`The key "${key}" is missing.`);
    return false;
  }

  place.at(key).report(issue.message);
  place.origin.incomplete = true;
  return isMapping(parent) && delete parent[key];
}

function follow(document: Document, path: Path): { value: unknown; place: Place } {
  const value = path.reduce((parent, key) => Reflect.get(Object(parent), key), document.value);
  return { value, place: document.place.at(...path) };
}
