import type { Link, TaskStatus } from '../../definition/workflow/workflow.js';
import type { Queryable } from '../../postgres/connection.js';
import { type Connection, statement } from '../../postgres/connection.js';

/** One evaluation of a link. */
export interface LinkResult {
  readonly to: string;
  readonly on: Link['on'];
  readonly condition?: string | undefined;
  /** What the condition gave. Absent where there is none, or the task did not reach `on`. */
  readonly value?: 'TRUE' | 'FALSE' | 'NULL' | undefined;
  readonly error?: string | undefined;
  readonly held: boolean;
  readonly at: string;
}

/** What a task leaves for formulas to read. Values are in their stored form. */
export interface TaskOutput {
  readonly successRows?: number | undefined;
  readonly failedRows?: number | undefined;
  readonly result?: unknown;
  /** An object of the variables that it assigned. */
  readonly assigned?: unknown;
  readonly errorCode?: string | undefined;
  readonly errorMessage?: string | undefined;
}

/** A task within one run, as it is recorded. Times are ISO 8601. */
export interface TaskState extends TaskOutput {
  readonly task: string;
  /** Of two states of a task that one holder of the run recorded, the higher counts. */
  readonly version: number;
  readonly status: TaskStatus;
  /** It has ended in a way that a crash does not undo, so whoever takes the run over does not repeat it. */
  readonly settled?: boolean | undefined;
  /** The task whose failure undid its work, or `start` where the failure of the whole run did. */
  readonly rolledBackBy?: string | undefined;
  /** What skipped it: `from` is the task at which the run began, and `end` the run's own end. */
  readonly skippedBy?: 'when' | 'before' | 'links' | 'from' | 'end' | undefined;
  readonly startedAt?: string | undefined;
  readonly endedAt?: string | undefined;
  readonly tries?: number | undefined;
  /** The links that leave it. */
  readonly links: readonly LinkResult[];
}

/** Tells a link from the others that leave the same task, whatever else has changed in the definition. */
function linkKey(to: string, on: Link['on'], condition: string | undefined): string {
  return `${to}\n${on}\n${condition ?? ''}`;
}

export function resultsByLink(state: TaskState | undefined): (link: Link) => LinkResult | undefined {
  const results = new Map(state?.links.map((result) => [linkKey(result.to, result.on, result.condition), result]));
  return ({ to, on, condition }) => results.get(linkKey(to, on, condition?.text));
}

export async function readStates(on: Queryable, id: number): Promise<TaskState[]> {
  const query = `select state from ${on.schema}.task_records where run_id = $1`;
  const { rows } = await on.query<{ state: TaskState }>(query, [id]);
  return rows.map(({ state }) => state);
}

/** It fails, and with it its transaction, once the run has another holder. */
export function recordStates(
  connection: Connection,
  run: { id: number; holder: number },
  states: readonly TaskState[],
): Promise<unknown> {
  // In one order, so that two transactions cannot each hold a record that the other wants.
  const sorted = states.toSorted((a, b) => (a.task < b.task ? -1 : 1));
  const record = statement(`select ${connection.schema}.record_tasks($1, $2, $3)`);
  return connection.execute(record, [`${run.id}`, `${run.holder}`, JSON.stringify(sorted)]);
}
