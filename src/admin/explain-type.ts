import { type Explanation, explainPlan } from '../batch/explain/explain-plan.js';
import { loadPlan } from '../batch/load-plan.js';
import { typeNamed } from '../definition/type-named.js';
import type { Installation } from './installation.js';

/** How a type's steps reach the tables that the database has now. */
export async function explainType(installation: Installation, request: { type: string }): Promise<Explanation> {
  const type = typeNamed(await installation.config(), request.type);
  const db = await installation.database();
  return explainPlan(db, await loadPlan(db, type));
}
