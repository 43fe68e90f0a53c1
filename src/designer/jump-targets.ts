import { mayJump } from '../definition/outcome-rules.js';
import { listAt, valueAt } from './paths.js';
import type { Path } from './protocol.js';

/** The names of the steps that loading lets a step jump to. */
export function jumpTargets(data: unknown, step: Path): string[] {
  // Only a type has `loops`. Shared steps are held to those of each type that uses them.
  const allowsLoops = valueAt(data, ['loops']) !== undefined || valueAt(data, ['type']) === undefined;

  return listAt(data, step.slice(0, -1)).flatMap((sibling, index) => {
    const { name } = Object(sibling);
    return typeof name === 'string' && mayJump({ index: Number(step.at(-1)), allowsLoops }, index) ? name : [];
  });
}
