import { readFileSync } from 'node:fs';
import { UsageError } from '../../errors/usage-error.js';
import { isMapping, type Key, type Place } from './place.js';

export type Environment = Readonly<Record<string, string | undefined>>;

const REFERENCE = /\$\{([A-Za-z_]\w*)(?::-([^{}]*))?\}/g;

/** The settings that take a number or a truth value. The environment holds only text, and a queue may be named 42. */
const NOT_TEXT = new Set<Key>([
  'attempts',
  'max',
  'maxConcurrent',
  'concurrency',
  'depth',
  'rows',
  'bodyBytes',
  'rejectedRows',
]);

/** A variable, else the text of the file that `NAME_FILE` names. An empty one counts as unset. Throws `UsageError`. */
export function readVariable(env: Environment, name: string): string | undefined {
  const value = (Object.hasOwn(env, name) && env[name]) || undefined;
  const path = env[`${name}_FILE`];
  if (value !== undefined || !path) return value;

  let text: string;
  try {
    text = readFileSync(path, 'utf8').trim();
  } catch (error) {
    throw new UsageError(`The file that ${name}_FILE names cannot be read (${(error as NodeJS.ErrnoException).code}).`);
  }

  if (!text) throw new UsageError(`The file that ${name}_FILE names is empty.`);
  return text;
}

/** Replaces `${NAME}` and `${NAME:-fallback}` in a text. */
export function expandText(text: string, place: Place, env: Environment): string {
  return text.replace(REFERENCE, (reference, name: string, fallback: string | undefined, offset: number) => {
    const value = readVariable(env, name) ?? fallback;
    if (value !== undefined) return value;

    place.report(`The environment variable ${name} is not set. Set it, or write \${${name}:-fallback}.`, offset);
    return reference;
  });
}

/** For a formula, a statement or a value, where `${NAME}` is not expanded. */
export function warnOfReferences(text: string, place: Place): void {
  for (const { 0: reference, index } of text.matchAll(REFERENCE)) {
    place.warn(`${reference} stays as it is written: only queue names and settings read the environment.`, index);
  }
}

/** Expands every text under the given keys of a mapping, in place. A setting that cannot be expanded is dropped. */
export function expandSettings(mapping: unknown, keys: readonly string[], place: Place, env: Environment): void {
  if (!isMapping(mapping) && !Array.isArray(mapping)) return;

  for (const name of keys) {
    const key = Array.isArray(mapping) ? Number(name) : name;
    const value: unknown = Reflect.get(mapping, key);

    if (typeof value !== 'string') {
      expandSettings(value, Object.keys(Object(value)), place.at(key), env);
    } else if (value.includes('${')) {
      const text = expandText(value, place.at(key), env);

      if (text === value && text.search(REFERENCE) >= 0 && isMapping(mapping)) {
        delete mapping[key];
        place.origin.incomplete = true;
      } else {
        Reflect.set(
          mapping,
          key,
          NOT_TEXT.has(key) && /^(0|[1-9]\d*|true|false)$/.test(text) ? JSON.parse(text) : text,
        );
      }
    }
  }
}
