import type { MessageType } from '../../definition/message-type.js';
import type { Turn } from './plan.js';
import { isWritten, matchesOneAtMost, mayAlter, type TableUse } from './table-use.js';

/** The turn that a transaction takes at each table, in the order that every worker takes them. */
export function turnsNeeded(type: MessageType, uses: readonly TableUse[]): Turn[] {
  const lookedUp = uses.filter((use) => isWritten(use) && use.steps.some(({ kind }) => kind !== 'insert'));
  const keyed = lookedUp.length === 1 && lookedUp.every((use) => reachedByOneKey(type, use));
  const turns = new Map<number, Turn>();

  for (const use of uses) {
    const mode = !isWritten(use) ? 'read' : keyed || !lookedUp.includes(use) ? 'beside' : 'alone';

    for (const oid of use.table.bases) {
      const other = turns.get(oid)?.mode ?? mode;
      turns.set(oid, { oid, name: use.table.name, mode: other === mode ? mode : 'alone', keyed });
    }
  }
  return [...turns.values()].sort((a, b) => a.oid - b.oid);
}

/** One upsert by a unique key either locks its row or holds the key by inserting it. Nothing can come between. */
function reachedByOneKey(type: MessageType, { table, steps }: TableUse): boolean {
  const [step] = steps;
  if (steps.length !== 1 || step?.kind !== 'upsert' || !type.steps.includes(step) || !table.mayLock) return false;

  const columns = step.match.map(({ column }) => column);
  const keepsKey = !mayAlter(table, step, columns) && !step.setOnInsert.some(({ name }) => columns.includes(name));
  return keepsKey && matchesOneAtMost(table, step);
}
