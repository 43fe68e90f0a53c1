import { groupBy } from '../../util/group-by.js';
import { type Value, ValueError, type ValueObject } from '../value.js';

const MAX_REMEMBERED_KEYS = 2000;
const MAX_REMEMBERED_LENGTH = 100;
/** An object with more keys is indexed. Searching it for each of as many names would take quadratic time. */
const MOST_SEARCHED_KEYS = 16;
const NONE: readonly string[] = [];

const normalNames = new Map<string, string>();
let lastIndexed: { readonly object: ValueObject; readonly index: ReadonlyMap<string, string[]> } | undefined;

/** What is left of a name when case, spaces and underscores are ignored. */
export function normalName(name: string): string {
  // The same few names come in every row.
  let normal = normalNames.get(name);
  if (normal === undefined) {
    normal = name.replace(/[\s_]+/g, '').toLowerCase();
    if (normalNames.size >= MAX_REMEMBERED_KEYS) normalNames.clear();
    if (name.length <= MAX_REMEMBERED_LENGTH) normalNames.set(name, normal);
  }
  return normal;
}

/** The keys with this `normalName`, in order. The object must not gain or lose keys afterwards. */
export function looseKeys(object: ValueObject, normal: string): readonly string[] {
  if (lastIndexed?.object !== object) {
    const keys = Object.keys(object);
    if (keys.length <= MOST_SEARCHED_KEYS) return keys.filter((key) => normalName(key) === normal);
    lastIndexed = { object, index: groupBy(keys, normalName) };
  }
  return lastIndexed.index.get(normal) ?? NONE;
}

/** The object's own key that a name stands for: itself, else the first with the same `normalName`. */
export function matchingKey(object: ValueObject, name: string): string | undefined {
  return Object.hasOwn(object, name) ? name : looseKeys(object, normalName(name))[0];
}

export function fieldOf(object: ValueObject, name: string): Value | undefined {
  const key = matchingKey(object, name);
  return key === undefined ? undefined : object[key];
}

/** For each name, the object's key that stands for it. A key that is exactly one of the names fills no other. */
export function pairKeys(object: ValueObject, names: readonly string[]): Map<string, string> {
  const keys = new Map<string, string>();
  const loosely = new Map<string, string>();

  for (const name of names) {
    if (Object.hasOwn(object, name)) {
      keys.set(name, name);
      continue;
    }

    const key = looseKeys(object, normalName(name)).find((candidate) => !names.includes(candidate));
    if (key === undefined) continue;
    if (loosely.has(key)) throw new ValueError(`The field "${key}" could be "${loosely.get(key)}" or "${name}".`);
    loosely.set(key, name);
    keys.set(name, key);
  }
  return keys;
}
