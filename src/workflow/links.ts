import {
  failsRun,
  type Link,
  START,
  type Task,
  type TaskStatus,
  type Workflow,
} from '../definition/workflow/workflow.js';
import { maskedError } from '../engine/derived-secrets.js';
import type { RowRun } from '../engine/row-run.js';
import { type LinkResult, resultsByLink, type TaskState } from '../store/workflows/task-records.js';
import { ValueError } from '../values/value.js';
import type { RunState } from './run-state.js';
import { type TaskListener, TaskRunner } from './tasks/task-runner.js';
import { storableText } from './tasks/task-states.js';
import type { TaskTries } from './tasks/try-task.js';

/**
 * Follows a run's links from its start. A task that an earlier holder settled ends the moment that it is reached, with
 * its links as they were recorded, so what has to be done again is done in its old order.
 */
export class LinkWalk implements TaskListener {
  private readonly tally: JoinTally;
  private readonly runner: TaskRunner;
  private readonly running = new Set<Promise<unknown>>();
  private readonly joinResults: JoinResult[] = [];
  /** The tasks whose `started` links have been followed. */
  private readonly announced = new Set<string>();

  constructor(
    private readonly state: RunState,
    tries: TaskTries,
  ) {
    this.tally = new JoinTally(state.workflow, state.run.from);
    this.runner = new TaskRunner(state, tries, this);
  }

  /** Resolves once no task runs, and none can start. */
  async walk(): Promise<void> {
    for (const joinResult of this.tally.opening()) this.joinResults.push(joinResult);
    this.follow(START, () => true);
    this.decide();

    while (this.running.size > 0) await Promise.all(this.running);
  }

  started({ name }: Task): void {
    this.announced.add(name);
    this.follow(name, ({ on }) => on === 'started');
    this.decide();
  }

  ended(task: Task): void {
    this.leave(task);
    this.decide();
  }

  private decide(): void {
    const { states } = this.state;

    // It grows as it is read, so that a long chain takes no stack.
    for (const { task, runs } of this.joinResults) {
      if (states.get(task.name).settled) this.leave(task);
      else if (runs) this.launch(task);
      else {
        states.change(task.name, { status: 'SKIPPED', skippedBy: this.tally.isLeftOut(task) ? 'from' : 'links' });
        this.leave(task);
      }
    }
    this.joinResults.length = 0;
  }

  private launch(task: Task): void {
    const run: Promise<unknown> = this.runner.run(task).then(() => this.running.delete(run));
    this.running.add(run);
  }

  private leave(task: Task): void {
    const { state } = this;
    const ended = state.states.get(task.name);
    state.scope.assign(ended);

    if (ended.status === 'FAILED' && failsRun(state.workflow, task)) {
      const reason = `The task "${task.name}" failed: ${ended.errorMessage}`;
      if (task.failWorkflow) state.abort(reason);
      else state.failure ??= reason;
    }
    this.follow(task.name, ({ on }) => on !== 'started' || !this.announced.has(task.name));
  }

  private follow(from: string, isDue: (link: Link) => boolean): void {
    const { state, tally } = this;
    const links = (state.workflow.linksFrom.get(from) ?? []).filter((link) => isDue(link) && tally.counts(link));
    if (links.length === 0 || state.signal.aborted) return;

    const source = state.states.get(from);
    const recorded = resultsByLink(source);
    const scope = state.scope.row();
    const fresh: LinkResult[] = [];

    for (const link of links) {
      let result = recorded(link);
      if (!result || result.error !== undefined) {
        result = evaluateLink(link, source, scope);
        fresh.push(result);
      }

      if (result.error !== undefined)
        state.failure ??= `The link from "${from}" to "${link.to}" failed: ${result.error}`;
      const joinResult = tally.note(link, result.held);
      if (joinResult) this.joinResults.push(joinResult);
    }
    if (fresh.length > 0) this.record(from, fresh);
  }

  private record(from: string, fresh: readonly LinkResult[]): void {
    const { states } = this.state;
    const isReplaced = (old: LinkResult) => old.error !== undefined && fresh.some(({ to }) => to === old.to);
    const links = [...states.get(from).links.filter((old) => !isReplaced(old)), ...fresh];

    // A process that takes the run over could get another value from the condition, so this one must be recorded.
    if (fresh.some(({ value }) => value !== undefined)) states.changeDurably(from, { links });
    else states.change(from, { links });
  }
}

interface JoinResult {
  readonly task: Task;
  /** False where its links can no longer hold. */
  readonly runs: boolean;
}

/** Counts the links of each task as they are evaluated, and decides once for each task. */
class JoinTally {
  private readonly open = new Map<string, { readonly task: Task; links: number }>();
  /** With a task to begin at: it and all that follows from it. */
  private readonly within: ReadonlySet<string> | undefined;

  constructor(
    private readonly workflow: Workflow,
    private readonly first: string | null,
  ) {
    this.within = first === null ? undefined : downstreamOf(workflow, first);

    for (const task of workflow.tasks) {
      const links = task.after.filter((link) => this.counts(link)).length;
      if (links > 0) this.open.set(task.name, { task, links });
    }
  }

  /** What is decided before any link: where a run begins at a task, that one runs and those before it do not. */
  opening(): JoinResult[] {
    const unlinked = this.workflow.tasks.filter(({ name }) => !this.open.has(name));
    return unlinked.map((task) => ({ task, runs: task.name === this.first }));
  }

  isLeftOut({ name }: Task): boolean {
    return this.within?.has(name) === false;
  }

  counts({ from }: Link): boolean {
    return this.within?.has(from) ?? true;
  }

  note({ to }: Link, held: boolean): JoinResult | undefined {
    const entry = this.open.get(to);
    if (!entry) return undefined;

    const isDecisive = held === (entry.task.join === 'any');
    if (!isDecisive && --entry.links > 0) return undefined;

    this.open.delete(to);
    return { task: entry.task, runs: held };
  }
}

function downstreamOf({ linksFrom }: Workflow, first: string): Set<string> {
  const reached = new Set([first]);
  for (const name of reached) for (const { to } of linksFrom.get(name) ?? []) reached.add(to);
  return reached;
}

const REACHED_BY: Readonly<Record<Link['on'], readonly TaskStatus[]>> = {
  success: ['SUCCEEDED'],
  failure: ['FAILED'],
  completion: ['SUCCEEDED', 'FAILED'],
  started: ['STARTED', 'SUCCEEDED', 'FAILED'],
};

/** A task whose `when` or `before` fails has failed without starting. */
function hasReached({ task, status, startedAt }: TaskState, on: Link['on']): boolean {
  return REACHED_BY[on].includes(status) && (on !== 'started' || task === START || startedAt !== undefined);
}

function evaluateLink({ to, on, condition }: Link, source: TaskState, scope: RowRun): LinkResult {
  const result = { to, on, condition: condition?.text, at: new Date().toISOString() };
  const isReached = hasReached(source, on);
  if (!isReached || !condition) return { ...result, held: isReached };

  try {
    const value = condition.evaluate(scope);
    return { ...result, value: value === null ? 'NULL' : value ? 'TRUE' : 'FALSE', held: value === true };
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
    return { ...result, error: storableText(maskedError(scope, error).message), held: false };
  }
}
