import { type Field, fieldsWithin, type SourceDefinition } from '../definition/source-definition.js';
import { memoizeByObject } from '../util/memoize.js';
import { toText } from '../values/text.js';
import { isList, isObject, type Value, type ValueError } from '../values/value.js';
import { hideSecrets, MASK } from './hide-secrets.js';
import { normalPath } from './paths.js';
import { FAULT, type SourceRow } from './source-row.js';

/** Where sensitive values stand, by the names in the body and by the declared ones. */
const sensitivePathsOf = memoizeByObject((source: SourceDefinition) => [
  ...new Set([
    ...sensitivePaths(source.fields, '', (field) => field.from ?? field.name),
    ...sensitivePaths(source.fields, '', (field) => field.name),
    ...(source.publishedSecrets?.body ?? []).map((name) => `.${normalPath(name)}`),
  ]),
]);

function sensitivePaths(fields: readonly Field[], parent: string, nameOf: (field: Field) => string): string[] {
  return fields.flatMap((field) => {
    const name = nameOf(field);
    const path = `${name.startsWith('/') ? '' : parent}.${normalPath(name)}`;
    return field.sensitive ? [path] : sensitivePaths(fieldsWithin(field.shape), path, nameOf);
  });
}

export function hasSensitiveFields(source: SourceDefinition): boolean {
  return sensitivePathsOf(source).length > 0;
}

/** Masks the sensitive values of a row's data, of its fields or of a whole body. */
export function maskData(source: SourceDefinition, data: Value): Value {
  return hasSensitiveFields(source) ? mapSecrets(source, data, () => MASK) : data;
}

/** Masks the row's sensitive values wherever a text, such as an error from Postgres, quotes them. */
export function maskText(source: SourceDefinition, row: SourceRow, text: string): string {
  return hasSensitiveFields(source) ? hideSecrets(text, secretsOf(source, row)) : text;
}

/** Where an error shows a value: in quotes, as a number or time at its start, or as a long number. */
const SHOWN_VALUE = /(?<=").*(?=")|^-?\d\S*|\d{4,}/gs;

/** The text of an error, without the value that did not fit: a formula may have made that of a sensitive one. */
export function maskRefused(source: SourceDefinition, { code, message }: ValueError): string {
  if (!code?.startsWith('22') || !hasSensitiveFields(source)) return message;

  const column = /^Column "[^"]*": /.exec(message)?.[0] ?? '';
  return column + message.slice(column.length).replace(SHOWN_VALUE, MASK);
}

/** The texts of a row's sensitive values. */
export function secretsOf(source: SourceDefinition, row: SourceRow): Set<string> {
  const secrets = new Set<string>();
  const collect = (value: Value): null => {
    if (isList(value) || isObject(value)) Object.values(value).forEach(collect);
    else secrets.add(toText(value, source.timezone));
    return null;
  };
  mapSecrets(source, row.data, collect);
  mapSecrets(source, row.fields, collect);

  return secrets;
}

/** A path counts wherever it ends, so that it is also found under an envelope, or under one that was not expected. */
export function mapSecrets(source: SourceDefinition, data: Value, replace: (secret: Value) => Value): Value {
  const paths = sensitivePathsOf(source);

  function visit(value: Value, path: string, inFault: boolean): Value {
    if (value === null) return null;
    if (inFault || paths.some((sensitive) => path.endsWith(sensitive))) return replace(value);
    if (isList(value)) return value.map((item) => visit(item, path, false));

    if (!isObject(value)) {
      // Text in place of a row, or of an object that has a sensitive part, may hold that part.
      const standsForParent = path === '' || paths.some((sensitive) => isInside(sensitive, path));
      return standsForParent ? replace(value) : value;
    }

    // In a row that could not be taken apart, any value may be in any place.
    const hasFault = Object.hasOwn(value, FAULT);
    const entries = Object.entries(value).map(([key, item]) => {
      return [key, key === FAULT ? item : visit(item, `${path}.${normalPath(key)}`, hasFault)];
    });
    return Object.fromEntries(entries);
  }

  return visit(data, '', false);
}

function isInside(sensitive: string, path: string): boolean {
  for (let dot = sensitive.indexOf('.', 1); dot !== -1; dot = sensitive.indexOf('.', dot + 1)) {
    if (path.endsWith(sensitive.slice(0, dot))) return true;
  }
  return false;
}

/** A result this short, such as a card's last digits or a length, is how a text may speak of a secret. */
const LONGEST_SHOWN = 4;

/** What formulas have made of each row's sensitive values, in its checks and in any of its runs. */
export const derivedSecrets = new WeakMap<SourceRow, Set<string>>();

export function noteDerived(source: SourceRow, value: Value, timezone: string): void {
  if (isList(value) || isObject(value)) {
    for (const part of Object.values(value)) noteDerived(source, part, timezone);
    return;
  }

  const text = typeof value === 'boolean' ? '' : toText(value, timezone);
  if (text.length > LONGEST_SHOWN)
    derivedSecrets.set(source, (derivedSecrets.get(source) ?? new Set<string>()).add(text));
}
