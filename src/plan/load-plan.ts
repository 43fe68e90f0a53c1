import { DefinitionError } from '../definition/definition-error.js';
import type { MessageType } from '../definition/message-type.js';
import type { Connection } from '../postgres/connection.js';
import type { Database } from '../postgres/database.js';
import type { PostgresError } from '../postgres/error-class.js';
import { readingCatalog } from '../target/settings.js';
import { faultOf, refusalBy } from '../target/sql-fault.js';
import { readCatalog } from './catalog.js';
import type { Problem } from './check-names.js';
import { makePlan } from './make-plan.js';
import type { Plan, StepPlan } from './plan.js';
import { usualShapes } from './shapes.js';

const NO_REPLICA_IDENTITY = '55000';

/** Checks a type against the catalog, and plans it. Throws `DefinitionError`. */
export function loadPlan(db: Database, type: MessageType): Promise<Plan> {
  return readingCatalog(db, async (connection) => {
    const plan = makePlan(type, await readCatalog(connection, type));

    const problems: Problem[] = [];
    for (const stepPlan of plan.steps) {
      const refusal = stepPlan && (await refusalAtLoad(connection, plan, stepPlan));
      if (!refusal) continue;

      const { name, location } = stepPlan.step;
      const { message, detail = '' } = refusal;
      problems.push({ location, message: `Postgres refuses step "${name}": ${message}. ${detail}`.trim() });
    }
    if (problems.length > 0) throw new DefinitionError(problems);
    return plan;
  });
}

/** Whether an error that a step met would meet any row, because something that the type needs is not there. */
export async function isMisfit(db: Database, plan: Plan, error: PostgresError): Promise<boolean> {
  if (error.code === NO_REPLICA_IDENTITY || (plan.missing.length > 0 && error.where !== undefined)) return true;

  return readingCatalog(db, async (connection) => {
    for (const stepPlan of plan.steps) {
      if (stepPlan && (await refusalOf(connection, plan, stepPlan))?.code === error.code) return true;
    }
    return false;
  });
}

/** An `sql` step may name what is not there yet, since an earlier step or another program may make it in time. */
async function refusalAtLoad(
  connection: Connection,
  plan: Plan,

  stepPlan: StepPlan,
): Promise<PostgresError | undefined> {
  const refusal = await refusalOf(connection, plan, stepPlan);
  if (stepPlan.kind === 'table' || refusal?.code === NO_REPLICA_IDENTITY) return refusal;

  const typed = plan.steps.every((each) => each?.kind !== 'sql' || each.isPreparable);
  return faultOf(connection, stepPlan.step.text, typed);
}

/** Lets Postgres find what only it knows: a privilege, a generated column, a type with no `=`. Nothing is run. */
async function refusalOf(connection: Connection, plan: Plan, stepPlan: StepPlan): Promise<PostgresError | undefined> {
  if (stepPlan.kind === 'sql' && !stepPlan.isPreparable) return undefined;

  const statements =
    stepPlan.kind === 'sql'
      ? [{ text: stepPlan.step.text, values: Array(stepPlan.shape.width).fill(null) }]
      : usualShapes(plan, stepPlan).map(({ statement, width }) => ({
          text: statement.text,
          values: Array(Math.max(width, 1)).fill('{}'),
        }));

  return refusalBy(connection, () =>
    Promise.all(statements.map(({ text, values }) => connection.query(`explain ${text}`, values))),
  );
}
