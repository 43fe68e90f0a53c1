import { START, type Task, type TaskStatus, type TaskWork, type Workflow } from '../../definition/workflow/workflow.js';
import { NotFound } from '../../errors/usage-error.js';
import type { Database } from '../../postgres/database.js';
import {
  findInnerRunIds,
  findRun,
  findRuns,
  type RunChoice,
  type RunSummary,
} from '../../store/workflows/find-runs.js';
import { type LinkResult, readStates, resultsByLink, type TaskState } from '../../store/workflows/task-records.js';
import type { Installation } from '../installation.js';

export interface RunTask
  extends Pick<
    TaskState,
    'startedAt' | 'endedAt' | 'tries' | 'successRows' | 'failedRows' | 'errorCode' | 'errorMessage'
  > {
  readonly name: string;
  /** Null for a task that is no longer defined. */
  readonly kind: TaskWork['kind'] | null;
  readonly status: TaskStatus;
  readonly rolledBack: boolean;
  /** It is made of names and formulas, and holds no data. */
  readonly skipReason: string | undefined;
  /** The run that a `workflow` task started. */
  readonly innerRunId: number | undefined;
}

export interface RunLink extends Omit<LinkResult, 'held' | 'at'> {
  /** A task, or `start`. */
  readonly from: string;
  /** Null until the link has been evaluated. */
  readonly held: boolean | null;
  readonly at?: string;
}

/** The tasks and links are the run's graph. */
export interface RunDetail extends RunSummary {
  readonly tasks: readonly RunTask[];
  readonly links: readonly RunLink[];
}

/** Newest first. */
export async function listRuns(installation: Installation, choice: RunChoice = {}): Promise<{ runs: RunSummary[] }> {
  return { runs: await findRuns(await installation.database(), choice) };
}

export async function runNumbered(db: Database, id: number): Promise<RunSummary> {
  const run = Number.isSafeInteger(id) && (await findRun(db, id));
  if (!run) throw new NotFound(`There is no run ${id}. \`rowgate runs list\` shows those that are kept.`);
  return run;
}

export async function showRun(installation: Installation, { id }: { readonly id: number }): Promise<RunDetail> {
  const db = await installation.database();
  const run = await runNumbered(db, id);
  const states = new Map((await readStates(db, id)).map((state) => [state.task, state]));
  const workflow = (await installation.config()).workflows.find(({ name }) => name === run.workflow);

  // A run that has ended shows what it did, whatever has become of its definition.
  const defined = (workflow?.tasks ?? []).filter(({ name }) => run.endedAt === null || states.has(name));
  const tasks = new Map(defined.map((task) => [task.name, task]));
  const names = new Set([START, ...tasks.keys(), ...states.keys()]);
  const innerRunIds = await findInnerRunIds(db, id);

  return {
    ...run,
    tasks: [...names]
      .slice(1)
      .map((name) => ({ name, innerRunId: innerRunIds.get(name), ...taskOf(run, tasks.get(name), states.get(name)) })),
    links: [...names].flatMap((from) => linksOf(from, states.get(from), workflow)).filter(({ to }) => names.has(to)),
  };
}

function taskOf(run: RunSummary, task: Task | undefined, state: Partial<TaskState> = {}) {
  const { status = 'NOTSTARTED', startedAt, endedAt, tries, successRows, failedRows, errorCode, errorMessage } = state;
  const reasons = {
    when: `Its when was not true${task?.when ? `: ${task.when.text}` : ''}`,
    before: 'Its before script skipped it',
    links: task?.join === 'any' ? 'None of its links held' : 'A link to it did not hold',
    from: `The run began at ${run.from}`,
    end: 'The run ended before it could start',
  };

  return {
    kind: task?.work.kind ?? null,
    status,
    ...{ startedAt, endedAt, tries, successRows, failedRows, errorCode, errorMessage },
    rolledBack: state.rolledBackBy !== undefined,
    skipReason: state.skippedBy && reasons[state.skippedBy],
  };
}

function linksOf(from: string, state: TaskState | undefined, workflow: Workflow | undefined): RunLink[] {
  const resultOf = resultsByLink(state);
  const open = state?.settled ? [] : (workflow?.linksFrom.get(from) ?? []).filter((link) => !resultOf(link));

  return [
    ...(state?.links ?? []).map((result) => ({ from, ...result })),
    ...open.map(({ to, on, condition }) => ({ from, to, on, condition: condition?.text, held: null })),
  ];
}

export interface WorkflowSummary {
  readonly name: string;
  readonly description: string | null;
  readonly schedule: string | null;
  /** It is a sequential job, or another type with a schedule. */
  readonly isType: boolean;
}

export async function listWorkflows(installation: Installation): Promise<{ workflows: WorkflowSummary[] }> {
  const defined = (await installation.config()).workflows;
  const workflows = defined.map(({ name, description = null, schedule = null, isType }) => {
    return { name, description, schedule, isType };
  });
  return { workflows };
}
