import { bindCheck } from '../../checks/bind-check.js';
import { DefinitionError, type Problem } from '../../definition/definition-error.js';
import { SourceTable } from '../../origins/loads/source-table.js';
import { unindexedLookups } from '../../plan/explain/unindexed-lookups.js';
import { loadPlan } from '../../plan/load-plan.js';
import type { Installation } from '../installation.js';

/** Checks every type and static check against the tables that the database has now. */
export async function checkCatalog(installation: Installation): Promise<{ problems: Problem[]; warnings: Problem[] }> {
  const config = await installation.config();
  const db = await installation.database();
  const problems: Problem[] = [];
  const warnings: Problem[] = [];

  const checks = [
    ...config.types.flatMap((type) => [
      async () => warnings.push(...(await unindexedLookups(db, await loadPlan(db, type)))),
      () => SourceTable.open(db, type),
    ]),
    ...config.checks.map((check) => () => bindCheck(db, check)),
  ];

  for (const check of checks) {
    try {
      await check();
    } catch (error) {
      if (!(error instanceof DefinitionError)) throw error;
      problems.push(...error.problems);
    }
  }
  return { problems, warnings };
}
