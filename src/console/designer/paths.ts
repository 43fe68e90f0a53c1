import { isMapping } from '../../definition/document/place.js';
import { isSamePath } from '../../designer/paths.js';
import type { Path } from '../../designer/protocol.js';

/** Those of some findings or values that belong to this very path. */
export function thoseAt<Each extends { readonly at: Path | null }>(all: readonly Each[], path: Path): Each[] {
  return all.filter(({ at }) => at && isSamePath(at, path));
}

/** The path of another element of the same list. */
export function sibling(path: Path, distance: number): Path {
  return [...path.slice(0, -1), Number(path.at(-1)) + distance];
}

/** A draft may hold anything anywhere, so what is no mapping reads as an empty one. */
export function asMapping(value: unknown): Readonly<Record<string, unknown>> {
  return isMapping(value) ? value : {};
}
