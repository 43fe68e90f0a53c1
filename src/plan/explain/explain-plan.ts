import type { Problem } from '../../definition/definition-error.js';
import { limitsOf, type Step } from '../../definition/step.js';
import type { Database, Queryable } from '../../postgres/database.js';
import { actAsTenant } from '../../target/tenant-settings.js';
import { usualShapes } from '../load-plan.js';
import type { Plan, Reason, TableLock, TablePlan } from '../plan.js';

export interface Explanation {
  readonly type: string;
  /** How its webhooks are verified, if it takes any. */
  readonly webhook: string | undefined;
  readonly decoder: string | undefined;
  /** The tenant's schema that this is about, and the names of the type's `settings`. */
  readonly schema: string | undefined;
  readonly settings: readonly string[];
  /** Why each message has a transaction of its own. Empty if messages are batched. */
  readonly single: readonly ReasonText[];
  /** What reads the transaction's time, where that keeps two messages for one row out of one transaction. */
  readonly clock: readonly ReasonText[];
  readonly commitsEarly: Plan['commitsEarly'];
  readonly locks: readonly {
    readonly table: string;
    readonly mode: TableLock['mode'];
    readonly keys: readonly string[] | undefined;
  }[];
  readonly steps: readonly StepExplanation[];
}

export interface ReasonText {
  readonly step: string | undefined;
  /** What the step sets off on its way there, outermost first. */
  readonly path: readonly string[];
  readonly what: string;
}

export interface StepExplanation {
  readonly name: string;
  readonly kind: Step['kind'];
  readonly table: string | undefined;
  /** Undefined for a step with no statement. */
  readonly shared: boolean | undefined;
  /** The columns whose equal values make rows take this step one after another. None means all rows do. */
  readonly inOrderBy: readonly string[] | undefined;
  readonly statements: readonly string[];
  /** For a call with limits: whether its transaction stays open, and keeps its locks, while it waits. */
  readonly holdsLocks: boolean | undefined;
  /** The columns of a lookup that reads the whole table. */
  readonly unindexed: readonly string[] | undefined;
}

export async function explainPlan(db: Database, plan: Plan): Promise<Explanation> {
  const steps = await db.transaction(async (transaction) => {
    // The planner then scans a table only where no index can serve.
    await transaction.query('set local enable_seqscan = off');
    await actAsTenant(transaction, plan.type.tenancy, plan.schema);
    return Promise.all(plan.type.allSteps.map((step) => explainStep(transaction, plan, step)));
  });

  const textOf = ({ step, path, what }: Reason): ReasonText => ({ step: step?.name, path, what });
  return {
    type: plan.type.name,
    webhook: plan.type.webhook?.verify,
    decoder: plan.type.source.decoder?.name,
    schema: plan.schema,
    settings: plan.type.tenancy?.settings.map(({ name }) => name) ?? [],
    single: plan.singleReasons.map(textOf),
    clock: plan.clock.kind === 'shared' ? [] : plan.clock.uses.map(textOf),
    commitsEarly: plan.commitsEarly,
    locks: plan.locks.map(({ name, mode, keys }) => ({ table: name, mode, keys: keys?.columns })),
    steps,
  };
}

async function explainStep(db: Queryable, plan: Plan, step: Step): Promise<StepExplanation> {
  const { name, kind, slot } = step;
  const remote = plan.remote[slot];
  if (remote) {
    const { database } = remote;
    const seek = (await database.guarded(() => explainPlan(database.db, remote.plan))).steps[0] as StepExplanation;
    return { ...seek, table: `${seek.table} in ${database.connection.name}` };
  }

  const holdsLocks = limitsOf(step) && plan.heldCalls.has(step);
  const stepPlan = plan.steps[slot];
  const bare = {
    name,
    kind,
    holdsLocks,
    table: undefined,
    shared: undefined,
    inOrderBy: undefined,
    unindexed: undefined,
  };
  if (!stepPlan) return { ...bare, statements: [] };
  const shared = plan.singleReasons.length === 0 && plan.commitsEarly !== 'always';
  const inOrderBy = shared ? stepPlan.order?.lookup?.parts.map(({ column }) => column.name) : undefined;
  if (stepPlan.kind === 'sql') return { ...bare, shared, inOrderBy, statements: [stepPlan.step.text.trim()] };

  const columns = (stepPlan.lookup?.terms ?? []).map(({ column }) => column.name);

  return {
    ...bare,
    table: stepPlan.table.name,
    shared,
    inOrderBy,
    statements: usualShapes(plan, stepPlan).map(({ statement, single }) => (shared ? statement : single).text),
    unindexed: columns.length > 0 && (await scansTable(db, stepPlan)) ? [...new Set(columns)] : undefined,
  };
}

interface PlanNode {
  readonly 'Node Type': string;
  readonly 'Index Cond'?: string;
  readonly Plans?: readonly PlanNode[];
}

async function scansTable(db: Queryable, step: TablePlan): Promise<boolean> {
  const { statement, width } = step.shapes.of('find', []);
  const { rows } = await db.query<{ 'QUERY PLAN': [{ Plan: PlanNode }] }>(
    `explain (format json) ${statement.text}`,
    Array(Math.max(width, 1)).fill('{}'),
  );

  const scans = (node: PlanNode): boolean =>
    (/^(Seq|Index|Index Only|Bitmap Index) Scan$/.test(node['Node Type']) && node['Index Cond'] === undefined) ||
    (node.Plans ?? []).some(scans);
  return rows.some((row) => scans(row['QUERY PLAN'][0].Plan));
}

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
