import { loadPlan } from '../batch/load-plan.js';
import { DefinitionError, type Problem } from '../definition/definition-error.js';
import type { Installation } from './installation.js';

/** Checks every type against the tables that the database has now. */
export async function checkCatalog(installation: Installation): Promise<{ problems: Problem[] }> {
  const config = await installation.config();
  const db = await installation.database();
  const problems: Problem[] = [];

  for (const type of config.types) {
    try {
      await loadPlan(db, type);
    } catch (error) {
      if (!(error instanceof DefinitionError)) throw error;
      problems.push(...error.problems);
    }
  }
  return { problems };
}
