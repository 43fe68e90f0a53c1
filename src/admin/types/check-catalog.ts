import { bindCheck } from '../../checks/bind-check.js';
import { typeNamed } from '../../definition/config.js';
import { DefinitionError, type Problem } from '../../definition/definition-error.js';
import type { MessageType } from '../../definition/message-type.js';
import { NotFound } from '../../errors/usage-error.js';
import { SourceTable } from '../../origins/loads/source-table.js';
import { type Explanation, explainPlan, unindexedLookups } from '../../plan/explain/explain-plan.js';
import { loadSamplePlan } from '../../plan/load-plan.js';
import type { Installation } from '../installation.js';

/** Checks every type and static check against the tables that the database has now. */
export async function checkCatalog(installation: Installation): Promise<{ problems: Problem[]; warnings: Problem[] }> {
  const config = await installation.config();
  const db = await installation.database();
  const problems: Problem[] = [];
  const warnings: Problem[] = [];

  const checks = [
    ...config.types.flatMap((type) => [
      async () => {
        const plan = await loadSamplePlan(db, type);
        warnings.push(
          ...(plan ? await unindexedLookups(db, plan) : [{ location: type.location, message: noTenant(type) }]),
        );
      },
      () => SourceTable.open(db, type),
      () => SourceTable.openRemote(db, type),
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

/** How a type's steps reach the tables that the database has now. */
export async function explainType(installation: Installation, request: { type: string }): Promise<Explanation> {
  const type = typeNamed(await installation.config(), request.type);
  const db = await installation.database();
  const plan = await loadSamplePlan(db, type);
  if (!plan) throw new NotFound(noTenant(type));
  return explainPlan(db, plan);
}

function noTenant({ name, tenancy }: MessageType): string {
  return `No schema fits "${tenancy?.schema?.text}" yet, so there are no tables to check ${name} against.`;
}
