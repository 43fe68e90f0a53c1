import pg from 'pg';
import type { Problem } from '../definition/definition-error.js';
import { DefinitionError } from '../definition/definition-error.js';
import type { MessageType } from '../definition/message-type.js';
import type { RemoteSeekStep, Step } from '../definition/step.js';
import { assignedNames, isKeyTerm } from '../engine/assignments.js';
import { isReservedSchema } from '../engine/tenant.js';
import type { Connection } from '../postgres/connection.js';
import type { Database } from '../postgres/database.js';
import type { PostgresError } from '../postgres/error-class.js';
import { classify, isPostgresError } from '../postgres/error-class.js';
import { tryStatements } from '../postgres/try-statements.js';
import { readingCatalog } from '../target/settings.js';
import { actAsTenant, schemasStartingWith } from '../target/tenant-settings.js';
import { readCatalog } from './catalog.js';
import { makePlan } from './make-plan.js';
import type { Plan, RemotePlan, StepPlan, TablePlan } from './plan.js';
import { RemoteDatabase } from './remote-database.js';
import type { Shape, ShapeKind } from './shapes.js';
import { sharedLocks } from './table-locks.js';

/** Faults of syntax and of types. None of them says that an object is missing. */
const FAULTS = ['42601', '42702', '42725', '42803', '42804', '42846', '42P08', '42P18'];

const NO_REPLICA_IDENTITY = '55000';

/**
 * Checks a type against the catalog, and plans it. Throws `DefinitionError`.
 * @param schema a tenant's, for a type with `schema`
 * @param known the plans of its seeks in other databases, which are the same for all tenants
 */
export async function loadPlan(
  db: Database,
  type: MessageType,
  schema?: string,
  known?: Plan['remote'],
): Promise<Plan> {
  const remote = known ?? (await planRemotes(db, type));

  return readingCatalog(db, async (connection) => {
    await actAsTenant(connection, type.tenancy, schema);
    const catalog = await readCatalog(connection, type, schema);
    const made = makePlan(type, catalog, remote);
    const plan = type.tenancy ? { ...made, schema, sharedLocks: sharedLocks(made, catalog, schema) } : made;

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

/** A plan with no statement and no check, under which a row can only be recorded as refused. */
export async function loadBlankPlan(db: Database, type: MessageType): Promise<Plan> {
  const unchecked = { ...type, checks: [], maxErrors: undefined };
  const bare = { ...unchecked, tenancy: undefined, steps: [], allSteps: [] };
  return { ...(await loadPlan(db, bare, undefined, await planRemotes(db, type))), type: unchecked };
}

/** For looking at a type with no message in hand. Of a type with `schema`, it is that of the oldest tenant, if there is one. */
export async function loadSamplePlan(db: Database, type: MessageType): Promise<Plan | undefined> {
  const template = type.tenancy?.schema;
  if (!template) return loadPlan(db, type);

  const fits = (name: string) =>
    !isReservedSchema(name, db.schemaName) && (template.parts.length > 1 || name === template.text);
  const schema = (await schemasStartingWith(db, template.prefix)).find(fits);
  return schema === undefined ? undefined : loadPlan(db, type, schema);
}

async function planRemotes(db: Database, type: MessageType): Promise<Plan['remote']> {
  const remote: RemotePlan[] = [];
  for (const step of type.allSteps) {
    if (step.kind === 'remoteSeek') remote[step.slot] = await planRemote(db, type, step);
  }
  return remote;
}

async function planRemote(db: Database, type: MessageType, step: RemoteSeekStep): Promise<RemotePlan> {
  const database = new RemoteDatabase(db, step.connection);
  const steps: Step[] = [{ ...step, kind: 'seek', slot: 0 }];
  const alone = { ...type, steps, allSteps: steps, checks: [], tenancy: undefined };
  return { database, plan: await database.guarded(() => loadPlan(database.db, alone)) };
}

/** Whether an error that a step met would meet any row, because something that the type needs is not there. */
export async function isMisfit(db: Database, plan: Plan, error: PostgresError): Promise<boolean> {
  if (error.code === NO_REPLICA_IDENTITY || (plan.missing.length > 0 && error.where !== undefined)) return true;

  return readingCatalog(db, async (connection) => {
    await actAsTenant(connection, plan.type.tenancy, plan.schema);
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
  return sqlFaultOf(connection, stepPlan.step.text, typed);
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

/** The shapes of a step whose rows keep no column and have no `setFrom`. */
export function usualShapes(plan: Plan, { step, shapes }: TablePlan): Shape[] {
  const shape = (kind: ShapeKind, columns: readonly string[] = []): Shape => shapes.of(kind, columns);
  if (step.kind === 'seek') return [shape('find')];

  const set = step.kind === 'delete' ? [] : assignedNames(step.set);
  if (step.kind === 'insert') return [shape('insert', set)];

  const writes = step.kind === 'delete' || set.length > 0;
  const direct = writes && plan.facts[step.slot]?.changesDirectly;
  const changes = direct
    ? [shape('changeMatches', set)]
    : [shape('find'), ...(writes ? [shape('changeFound', set)] : [])];
  if (step.kind !== 'upsert') return changes;

  const keys = step.match.filter(isKeyTerm).map(({ column }) => column);
  return [...changes, shape('insert', [...new Set([...assignedNames(step.setOnInsert), ...set, ...keys])])];
}

/**
 * What Postgres has against a statement, which is never run.
 * @param typed check its types as well as its syntax
 */
export async function sqlFaultOf(
  connection: Connection,
  text: string,
  typed: boolean,
): Promise<PostgresError | undefined> {
  // Postgres parses all the statements of a text before it runs the first, and gets no further than that one.
  const probe = typed ? `prepare rowgate_probe as ${text}; deallocate rowgate_probe` : `select 1 / 0; ${text}`;
  const block = `begin execute ${pg.escapeLiteral(probe)};
    exception when others then if sqlstate = any ('{${FAULTS.join()}}') then raise; end if; end`;

  return refusalBy(connection, () => connection.query(`do ${pg.escapeLiteral(block)}`));
}

/** What Postgres has against some statements or what they name. The transaction goes on. */
async function refusalBy(connection: Connection, send: () => Promise<unknown>): Promise<PostgresError | undefined> {
  let refusal: PostgresError | undefined;
  await tryStatements(connection, send, (error) => {
    if (isPostgresError(error) && ['data', 'mismatch'].includes(classify(error))) refusal = error;
    return refusal !== undefined;
  });
  return refusal;
}
