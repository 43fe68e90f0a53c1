import { typeNamed } from '../../definition/type-named.js';
import { type Explanation, explainPlan } from '../../plan/explain/explain-plan.js';
import { loadPlan } from '../../plan/load-plan.js';
import type { Installation } from '../installation.js';

/** How a type's steps reach the tables that the database has now. */
export async function explainType(installation: Installation, request: { type: string }): Promise<Explanation> {
  const type = typeNamed(await installation.config(), request.type);
  const db = await installation.database();
  return explainPlan(db, await loadPlan(db, type));
}
