import type { Plan } from '../batch/plan/plan.js';

/** How the type's own steps may change what its `references` checks find. */
export function effectOnReferences({ referenced, steps, runsUserCode, type }: Plan): 'none' | 'adds' | 'removes' {
  let adds = false;

  for (const [index, check] of type.checks.entries()) {
    if (check.kind !== 'references') continue;

    const bases = referenced[index]?.bases ?? [];
    const isMatched = ({ name }: { name: string }): boolean => check.match.some(({ column }) => column === name);
    adds ||= runsUserCode;

    for (const plan of steps) {
      if (plan?.kind !== 'table' || !plan.table.bases.some((base) => bases.includes(base))) continue;

      const { step } = plan;
      const updates = step.kind === 'update' || step.kind === 'upsert';
      if (step.kind === 'delete' || (updates && (step.setFrom || step.set.some(isMatched)))) return 'removes';
      adds ||= step.kind !== 'seek';
    }
  }
  return adds ? 'adds' : 'none';
}
