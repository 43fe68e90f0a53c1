import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Task } from '../../definition/workflow/workflow.js';
import { delayAfter } from '../../engine/operations.js';
import { classify } from '../../postgres/error-class.js';
import type { RunState } from '../runs/run-state.js';
import { RunAborted, RunInterrupted } from '../runs/stops.js';
import { Slots } from '../slots.js';
import { failureOf } from './task-failure.js';
import { askGate } from './task-gate.js';
import { successOf, type TaskState, type TaskYield } from './task-state.js';
import type { TaskTries } from './task-tries.js';

const LONGEST_WAIT_MS = 2 ** 31 - 1;

export interface TaskListener {
  started(task: Task): void;
  /** It has succeeded, failed or been skipped. */
  ended(task: Task): void;
}

/** Takes tasks that are ready through their gate and their tries, to their end. */
export class TaskRunner {
  private readonly slots: Slots;
  private readonly sharedTurn = new Slots(1);

  constructor(
    private readonly state: RunState,
    private readonly tries: TaskTries,
    private readonly listener: TaskListener,
  ) {
    this.slots = new Slots(state.workflow.maxConcurrent);
    setMaxListeners(0, state.signal);
  }

  /** Never rejects. A task that is waiting for its next try takes up no slot. */
  async run(task: Task): Promise<void> {
    const { state } = this;
    const inSlot = () => this.slots.hold(() => this.turn(task));

    try {
      for (;;) {
        const waitMs = await (task.transaction ? this.sharedTurn.hold(inSlot) : inSlot());
        if (waitMs === undefined) return;
        await sleep(Math.min(waitMs, LONGEST_WAIT_MS), undefined, { signal: state.signal }).catch(() => {});
      }
    } catch (error) {
      if (error instanceof RunAborted) this.noteAborted(task);
      else if (error !== state.signal.reason) state.interrupt(error);
    }
  }

  /** Gives the wait before the task's next turn, or nothing once it has ended. */
  private async turn(task: Task): Promise<number | undefined> {
    const { book, scope, signal } = this.state;
    await book.secure();
    signal.throwIfAborted();

    const tried = book.get(task.name).tries ?? 0;
    if (tried === 0 && (task.when || task.before)) {
      const verdict = await this.orFailure(() => askGate(task, scope.row(), scope.variables, signal));
      signal.throwIfAborted();

      if (verdict === 'skip') return this.end(task, { status: 'SKIPPED' });
      if (verdict !== 'run') return 'waitMs' in verdict ? verdict.waitMs : this.fail(task, verdict);
    }

    const startedAt = book.get(task.name).startedAt ?? new Date().toISOString();
    book.change(task.name, { status: 'STARTED', startedAt, tries: tried + 1 });
    if (tried === 0) this.listener.started(task);

    const ending = await this.orFailure(() => this.tries.once(task));
    if ('status' in ending) return this.succeed(task, ending);
    if (ending.errorMessage === undefined) return this.succeedLater(task, ending);
    if (tried + 1 >= task.retry.attempts) return this.fail(task, ending);

    book.change(task.name, { errorCode: ending.errorCode, errorMessage: ending.errorMessage });
    return delayAfter(task.retry, tried + 1);
  }

  /** What is not the task's fault is thrown on. */
  private async orFailure<Result>(work: () => Promise<Result>): Promise<Result | TaskYield> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof RunAborted || error instanceof RunInterrupted || classify(error) === 'unavailable')
        throw error;
      return failureOf(error);
    }
  }

  /** The state is on record already. */
  private succeed(task: Task, recorded: TaskState): undefined {
    this.state.book.know(recorded);
    this.listener.ended(task);
  }

  /** The work is done, and its record is still to be made. */
  private async succeedLater(task: Task, yielded: TaskYield): Promise<undefined> {
    const { state } = this;
    const success = successOf(yielded);
    if (!task.transaction) return this.end(task, success);

    if (!task.transaction.commitOnSuccess) {
      state.pending.push(task.name);
      state.book.change(task.name, { ...success, settled: false });
      this.listener.ended(task);
      return;
    }

    state.signal.throwIfAborted();
    const recorded = state.book.draft(task.name, success);
    const refusal = await this.orFailure(() => state.commitShared([recorded]));
    if (!refusal) return this.succeed(task, recorded);

    state.undoPending(task.name);
    return this.end(task, { status: 'FAILED', ...refusal });
  }

  private async fail(task: Task, failure: TaskYield): Promise<undefined> {
    if (task.transaction?.rollbackOnFailure) {
      await this.state.shared.rollback();
      this.state.undoPending(task.name);
    }
    return this.end(task, { status: 'FAILED', ...failure });
  }

  private end(task: Task, change: Partial<TaskState>): undefined {
    this.state.book.changeVitally(task.name, { endedAt: new Date().toISOString(), ...change, settled: true });
    this.listener.ended(task);
  }

  private noteAborted({ name }: Task): void {
    const { book } = this.state;
    if (book.get(name).status === 'STARTED')
      book.change(name, { status: 'ABORTED', endedAt: new Date().toISOString() });
  }
}
