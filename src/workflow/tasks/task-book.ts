import { START, type Workflow } from '../../definition/workflow/workflow.js';
import type { RunScope } from '../runs/run-scope.js';
import type { TaskState } from './task-state.js';

/** How far the record of a run may be behind, in what a successor can work out again. */
const WRITE_BEHIND_MS = 100;

export interface BookOptions {
  write(states: readonly TaskState[]): Promise<unknown>;
  onError(error: unknown): void;
}

/** The present state of each task of a run. It writes changes in batches, behind the run's back. */
export class TaskBook {
  private readonly states = new Map<string, TaskState>();
  private readonly unwritten = new Map<string, TaskState>();
  private version = 0;
  private timer: NodeJS.Timeout | undefined;
  private writing: Promise<unknown> = Promise.resolve();
  /** The write that has, or will have, every vital change so far. */
  private securing: Promise<unknown> | undefined;
  private hasVital = false;
  private isClosed = false;

  /** Of what an earlier holder recorded, only the settled states count. */
  constructor(
    workflow: Workflow,
    recorded: readonly TaskState[],
    private readonly scope: RunScope,
    private readonly options: BookOptions,
  ) {
    for (const state of recorded) if (state.settled) this.know(state);

    for (const task of [START, ...workflow.tasks.map(({ name }) => name)]) {
      if (this.states.has(task)) continue;

      const status = task === START ? 'SUCCEEDED' : 'NOTSTARTED';
      this.put({ task, version: 0, status, settled: task === START, links: [] });
    }
  }

  get(task: string): TaskState {
    return this.states.get(task) as TaskState;
  }

  /** The state that a change would give, for a transaction that records it with the task's work. */
  draft(task: string, change: Partial<TaskState>): TaskState {
    return { ...this.get(task), ...change, version: ++this.version };
  }

  /** Takes in a state that has been recorded. */
  know(state: TaskState): void {
    this.states.set(state.task, state);
    this.unwritten.delete(state.task);
    this.scope.show(state);
  }

  change(task: string, change: Partial<TaskState>): void {
    this.put(this.draft(task, change));
  }

  /** A change that a successor could not work out again, and so must be on record before another task starts. */
  changeVitally(task: string, change: Partial<TaskState>): void {
    this.change(task, change);
    this.hasVital = true;
  }

  /** Resolves once every vital change is on record. */
  secure(): Promise<unknown> | undefined {
    if (this.hasVital) {
      this.hasVital = false;
      this.securing = this.write();
    }
    return this.securing;
  }

  /** Stops writing. What is left, `rest` gives. */
  async close(): Promise<void> {
    this.isClosed = true;
    clearTimeout(this.timer);
    await this.writing.catch(() => {});
  }

  rest(): TaskState[] {
    return [...this.unwritten.values()];
  }

  private put(state: TaskState): void {
    this.know(state);
    this.unwritten.set(state.task, state);
    if (this.isClosed) return;

    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.write();
    }, WRITE_BEHIND_MS);
  }

  private write(): Promise<unknown> {
    this.writing = this.writing.then(() => {
      const states = this.rest();
      this.unwritten.clear();
      return states.length > 0 && this.options.write(states);
    });

    this.writing.catch(this.options.onError);
    return this.writing;
  }
}
