import type { Problem } from '../../definition/definition-error.js';
import type { Database } from '../../postgres/database.js';
import type { Plan } from '../plan.js';
import { explainPlan } from './explain-plan.js';

/** A warning for each step that reads a whole table to find its match. */
export async function unindexedLookups(db: Database, plan: Plan): Promise<Problem[]> {
  const { steps } = await explainPlan(db, plan);

  return plan.type.allSteps.flatMap(({ name, slot, location }) => {
    const { table, unindexed } = steps[slot] ?? {};
    if (!unindexed) return [];

    const lookup = `Step "${name}" looks up ${table} by ${unindexed.join(', ')}`;
    return { location, message: `${lookup}, which no index serves, so each row reads the whole table. Add an index.` };
  });
}
