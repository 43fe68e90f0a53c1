import type { Step } from '../../definition/step.js';
import type { Database, Queryable } from '../../postgres/database.js';
import type { Plan, TablePlan, Turn } from '../plan/plan.js';
import { shapeOf, usualStatements } from '../shapes.js';

export interface Explanation {
  readonly type: string;
  /** Why the rows of a batch run one after another. Empty if they share statements. */
  readonly rowByRow: readonly string[];
  readonly commitsEarly: Plan['commitsEarly'];
  readonly turns: readonly { readonly table: string; readonly mode: Turn['mode'] }[];
  readonly steps: readonly StepExplanation[];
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
  /** The columns of a lookup that reads the whole table. */
  readonly unindexed: readonly string[] | undefined;
}

export async function explainPlan(db: Database, plan: Plan): Promise<Explanation> {
  const steps = await db.transaction(async (transaction) => {
    // The planner then scans a table only where no index can serve.
    await transaction.query('set local enable_seqscan = off');
    return Promise.all(plan.type.allSteps.map((step) => explainStep(transaction, plan, step)));
  });

  const turns = plan.turns.map(({ name, mode }) => ({ table: name, mode }));
  return { type: plan.type.name, rowByRow: plan.rowByRow, commitsEarly: plan.commitsEarly, turns, steps };
}

async function explainStep(db: Queryable, plan: Plan, { name, kind, slot }: Step): Promise<StepExplanation> {
  const stepPlan = plan.steps[slot];
  const bare = { name, kind, table: undefined, shared: undefined, inOrderBy: undefined, unindexed: undefined };
  if (!stepPlan) return { ...bare, statements: [] };
  if (stepPlan.kind === 'sql') return { ...bare, shared: false, statements: [stepPlan.step.text.trim()] };

  const columns = (stepPlan.lookup?.terms ?? []).map(({ column }) => column.name);
  const shared = plan.rowByRow.length === 0 && plan.commitsEarly !== 'always';
  return {
    ...bare,
    table: stepPlan.table.name,
    shared,
    inOrderBy: stepPlan.order?.lookup?.parts.map(({ column }) => column.name),
    statements: usualStatements(stepPlan, plan).map(({ statement, single }) => (shared ? statement : single).text),
    unindexed: columns.length > 0 && (await scansTable(db, plan, stepPlan)) ? [...new Set(columns)] : undefined,
  };
}

interface PlanNode {
  readonly 'Node Type': string;
  readonly 'Index Cond'?: string;
  readonly Plans?: readonly PlanNode[];
}

async function scansTable(db: Queryable, plan: Plan, step: TablePlan): Promise<boolean> {
  const { statement, width } = shapeOf(step, plan, 'find', []);
  const { rows } = await db.query<{ 'QUERY PLAN': [{ Plan: PlanNode }] }>(
    `explain (format json) ${statement.text}`,
    Array(Math.max(width, 1)).fill('{}'),
  );

  const scans = (node: PlanNode): boolean =>
    (/^(Seq|Index|Index Only|Bitmap Index) Scan$/.test(node['Node Type']) && node['Index Cond'] === undefined) ||
    (node.Plans ?? []).some(scans);
  return rows.some((row) => scans(row['QUERY PLAN'][0].Plan));
}
