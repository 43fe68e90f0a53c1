import { failsRun, type Link, START, type Task } from '../../definition/workflow/workflow.js';
import type { RunState } from '../runs/run-state.js';
import { type TaskListener, TaskRunner } from '../tasks/task-runner.js';
import { type LinkResult, resultsByLink } from '../tasks/task-state.js';
import type { TaskTries } from '../tasks/task-tries.js';
import { evaluateLink } from './evaluate-link.js';
import { type Decision, JoinTally } from './join-tally.js';

/**
 * Follows a run's links from its start. A task that an earlier holder settled ends the moment that it is reached, with
 * its links as they were recorded, so what has to be done again is done in its old order.
 */
export class LinkWalk implements TaskListener {
  private readonly tally: JoinTally;
  private readonly runner: TaskRunner;
  private readonly running = new Set<Promise<unknown>>();
  private readonly decisions: Decision[] = [];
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
    for (const decision of this.tally.opening()) this.decisions.push(decision);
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
    const { book } = this.state;

    // It grows as it is read, so that a long chain takes no stack.
    for (const { task, runs } of this.decisions) {
      if (book.get(task.name).settled) this.leave(task);
      else if (runs) this.launch(task);
      else {
        book.change(task.name, { status: 'SKIPPED' });
        this.leave(task);
      }
    }
    this.decisions.length = 0;
  }

  private launch(task: Task): void {
    const run: Promise<unknown> = this.runner.run(task).then(() => this.running.delete(run));
    this.running.add(run);
  }

  private leave(task: Task): void {
    const { state } = this;
    const ended = state.book.get(task.name);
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

    const source = state.book.get(from);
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
      const decision = tally.note(link, result.held);
      if (decision) this.decisions.push(decision);
    }
    if (fresh.length > 0) this.record(from, fresh);
  }

  private record(from: string, fresh: readonly LinkResult[]): void {
    const { book } = this.state;
    const isReplaced = (old: LinkResult) => old.error !== undefined && fresh.some(({ to }) => to === old.to);
    const links = [...book.get(from).links.filter((old) => !isReplaced(old)), ...fresh];

    // A condition may give another value later.
    if (fresh.some(({ value }) => value !== undefined)) book.changeVitally(from, { links });
    else book.change(from, { links });
  }
}
