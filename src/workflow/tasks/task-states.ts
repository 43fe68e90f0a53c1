import { START, type Workflow } from '../../definition/workflow/workflow.js';
import { errorText } from '../../errors/error-text.js';
import { isPostgresError } from '../../postgres/error-class.js';
import type { TaskOutput, TaskState } from '../../store/workflows/task-records.js';
import { cleanText } from '../../values/clean-text.js';
import { ValueError } from '../../values/value.js';
import type { RunScope } from '../run-scope.js';

const LONGEST_MESSAGE = 4000;
/** How long a change may go unwritten, if a process that takes the run over can work it out again. */
const WRITE_BEHIND_MS = 100;

interface StateWriter {
  write(states: readonly TaskState[]): Promise<unknown>;
  onError(error: unknown): void;
}

/** The present state of each task of a run. Changes are written in the background, in batches. */
export class TaskStates {
  private readonly states = new Map<string, TaskState>();
  private readonly unwritten = new Map<string, TaskState>();
  private version = 0;
  private timer: NodeJS.Timeout | undefined;
  private writing: Promise<unknown> = Promise.resolve();
  /** The write that has, or will have, every durable change so far. */
  private flushing: Promise<unknown> | undefined;
  private needsFlush = false;
  private isClosed = false;

  /** Of what an earlier holder recorded, only the settled states count. */
  constructor(
    workflow: Workflow,
    recorded: readonly TaskState[],
    private readonly scope: RunScope,
    private readonly writer: StateWriter,
  ) {
    for (const state of recorded) if (state.settled) this.setRecorded(state);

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
  setRecorded(state: TaskState): void {
    this.states.set(state.task, state);
    this.unwritten.delete(state.task);
    this.scope.show(state);
  }

  change(task: string, change: Partial<TaskState>): void {
    this.put(this.draft(task, change));
  }

  /** A change that must be recorded before another task starts, since no other process could work it out again. */
  changeDurably(task: string, change: Partial<TaskState>): void {
    this.change(task, change);
    this.needsFlush = true;
  }

  /** Resolves once every durable change is on record. */
  flush(): Promise<unknown> | undefined {
    if (this.needsFlush) {
      this.needsFlush = false;
      this.flushing = this.write();
    }
    return this.flushing;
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
    this.setRecorded(state);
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
      return states.length > 0 && this.writer.write(states);
    });

    this.writing.catch(this.writer.onError);
    return this.writing;
  }
}

export function storableText(text: string): string {
  return cleanText(text, LONGEST_MESSAGE);
}

/** It also clears the error of an earlier try. */
export function successOf(output: TaskOutput): Partial<TaskState> {
  const endedAt = new Date().toISOString();
  return { status: 'SUCCEEDED', settled: true, endedAt, errorCode: undefined, errorMessage: undefined, ...output };
}

/** What `$task.ErrorCode` and `$task.ErrorMsg` are to read. */
export function taskFailureOf(error: unknown): TaskOutput & { readonly errorMessage: string } {
  if (isPostgresError(error)) {
    const { code, message, detail } = error;
    return { errorCode: code, errorMessage: storableText(detail ? `${message}. ${detail}` : message) };
  }
  const errorCode = error instanceof ValueError ? error.code : undefined;
  return { errorCode, errorMessage: storableText(errorText(error)) };
}
