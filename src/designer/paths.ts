import type { Path } from './protocol.js';

export function valueAt(data: unknown, path: Path): unknown {
  return path.reduce((parent, key) => (Object.hasOwn(Object(parent), key) ? Object(parent)[key] : undefined), data);
}

/** The list at a path, or an empty one if anything else stands there. */
export function listAt(data: unknown, path: Path): readonly unknown[] {
  const value = valueAt(data, path);
  return Array.isArray(value) ? value : [];
}

export function startsWith(path: Path, prefix: Path): boolean {
  return prefix.every((key, index) => key === path[index]);
}

export function isSamePath(one: Path, other: Path): boolean {
  return one.length === other.length && startsWith(one, other);
}

/** The steps or tasks in and below a list, depth first. */
export function namedIn(data: unknown, list: Path): { at: Path; name: string }[] {
  return listAt(data, list).flatMap((element, index) => [
    { at: [...list, index], name: String(Object(element).name ?? '') },
    ...namedIn(data, [...list, index, 'steps']),
  ]);
}

/** Whether a path leads to a step or a task. */
export function isStepPath(path: Path): boolean {
  const fits = (key: Path[number], index: number) =>
    index % 2 === 1 ? typeof key === 'number' : key === 'steps' || key === 'tasks';
  return path.length > 0 && path.length % 2 === 0 && path.every(fits);
}

/** `base`, or else it with the lowest number that is not taken. */
export function freeName(base: string, taken: readonly string[]): string {
  let name = base;
  for (let number = 2; taken.includes(name); number++) name = `${base.replace(/\d+$/, '')}${number}`;
  return name;
}
