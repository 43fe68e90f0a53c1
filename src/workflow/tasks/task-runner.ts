import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Task } from '../../definition/workflow/workflow.js';
import { maskedError } from '../../engine/derived-secrets.js';
import type { RowRun } from '../../engine/row-run.js';
import { errorText } from '../../errors/error-text.js';
import { classify } from '../../postgres/error-class.js';
import type { TaskOutput, TaskState } from '../../store/workflows/task-records.js';
import { delayAfter } from '../../util/retry.js';
import { parseDuration } from '../../values/time/duration.js';
import { ValueError, type ValueObject } from '../../values/value.js';
import { RunAborted, RunInterrupted, unlessAborted } from '../abort.js';
import type { RunState } from '../run-state.js';
import { successOf, taskFailureOf } from './task-states.js';
import type { TaskTries } from './try-task.js';

const LATER_MS = 1000;
const LONGEST_WAIT_MS = 2 ** 31 - 1;

export interface TaskListener {
  started(task: Task): void;
  /** It has succeeded, failed or been skipped. */
  ended(task: Task): void;
}

/** Takes tasks that are ready through `when`, `before` and their tries, to their end. */
export class TaskRunner {
  private readonly limit: LimitFunction;
  /** The workflow's transaction takes one task at a time. */
  private readonly sharedLock = pLimit(1);

  constructor(
    private readonly state: RunState,
    private readonly tries: TaskTries,
    private readonly listener: TaskListener,
  ) {
    this.limit = pLimit(state.workflow.maxConcurrent);
    setMaxListeners(0, state.signal);
  }

  /** Never rejects. A task that is waiting for its next try does not count against `maxConcurrent`. */
  async run(task: Task): Promise<void> {
    const { state } = this;
    const advance = () => this.limit(() => this.advance(task));

    try {
      for (;;) {
        const waitMs = await (task.transaction ? this.sharedLock(advance) : advance());
        if (waitMs === undefined) return;
        await sleep(Math.min(waitMs, LONGEST_WAIT_MS), undefined, { signal: state.signal }).catch(() => {});
      }
    } catch (error) {
      if (error instanceof RunAborted) this.noteAborted(task);
      else if (error !== state.signal.reason) state.interrupt(error);
    }
  }

  /** Makes one try, if the task may start. Gives the wait before the next, or nothing once the task has ended. */
  private async advance(task: Task): Promise<number | undefined> {
    const { states, scope, signal } = this.state;
    await states.flush();
    signal.throwIfAborted();

    const tried = states.get(task.name).tries ?? 0;
    if (tried === 0 && (task.when || task.before)) {
      const row = scope.row();
      const readiness = await this.orFailure(() =>
        checkReadiness(task, row, scope.variables, signal).catch((error: unknown) => {
          throw maskedError(row, error);
        }),
      );
      signal.throwIfAborted();

      if (readiness !== 'run') {
        if ('skippedBy' in readiness) return this.end(task, { status: 'SKIPPED', ...readiness });
        return 'waitMs' in readiness ? readiness.waitMs : this.fail(task, readiness);
      }
    }

    const startedAt = states.get(task.name).startedAt ?? new Date().toISOString();
    states.change(task.name, { status: 'STARTED', startedAt, tries: tried + 1 });
    if (tried === 0) this.listener.started(task);

    const { host, workflow, run } = this.state;
    const triedAt = performance.now();
    const ending = await this.orFailure(() => this.tries.once(task));
    const failed = !('status' in ending) && ending.errorMessage !== undefined;
    host.onTried?.({
      workflow: workflow.name,
      runId: run.id,
      task,
      failed,
      ms: performance.now() - triedAt,
      output: ending,
    });

    if ('status' in ending) return this.succeed(task, ending);
    if (ending.errorMessage === undefined) return this.succeedLater(task, ending);
    if (tried + 1 >= task.retry.attempts) return this.fail(task, ending);

    states.change(task.name, { errorCode: ending.errorCode, errorMessage: ending.errorMessage });
    return delayAfter(task.retry, tried + 1);
  }

  /** What is not the task's fault is thrown on. */
  private async orFailure<Result>(work: () => Promise<Result>): Promise<Result | TaskOutput> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof RunAborted || error instanceof RunInterrupted || classify(error) === 'unavailable')
        throw error;
      return taskFailureOf(error);
    }
  }

  /** The state is on record already. */
  private succeed(task: Task, recorded: TaskState): undefined {
    this.state.states.setRecorded(recorded);
    this.listener.ended(task);
  }

  /** The work is done, and its record is still to be made. */
  private async succeedLater(task: Task, output: TaskOutput): Promise<undefined> {
    const { state } = this;
    const success = successOf(output);
    if (!task.transaction) return this.end(task, success);

    if (!task.transaction.commitOnSuccess) {
      state.pending.push(task.name);
      state.states.change(task.name, { ...success, settled: false });
      this.listener.ended(task);
      return;
    }

    state.signal.throwIfAborted();
    const recorded = state.states.draft(task.name, success);
    const refusal = await this.orFailure(() => state.commitShared([recorded]));
    if (!refusal) return this.succeed(task, recorded);

    state.undoPending(task.name);
    return this.end(task, { status: 'FAILED', ...refusal });
  }

  private async fail(task: Task, failure: TaskOutput): Promise<undefined> {
    if (task.transaction?.rollbackOnFailure) {
      await this.state.shared.rollback();
      this.state.undoPending(task.name);
    }
    return this.end(task, { status: 'FAILED', ...failure });
  }

  private end(task: Task, change: Partial<TaskState>): undefined {
    this.state.states.changeDurably(task.name, { endedAt: new Date().toISOString(), ...change, settled: true });
    this.listener.ended(task);
  }

  private noteAborted({ name }: Task): void {
    const { states } = this.state;
    if (states.get(name).status === 'STARTED')
      states.change(name, { status: 'ABORTED', endedAt: new Date().toISOString() });
  }
}

type Readiness = 'run' | { readonly skippedBy: 'when' | 'before' } | { readonly waitMs: number };

/** What a task's `when`, and then its `before` script, say. Throws `ValueError`. */
async function checkReadiness(
  task: Task,
  row: RowRun,
  variables: ValueObject,
  signal: AbortSignal,
): Promise<Readiness> {
  const { when, before } = task;
  if (when && when.evaluate(row) !== true) return { skippedBy: 'when' };
  if (!before) return 'run';

  const context = { step: task.name, fields: row.fields, rowNumber: row.rowNumber, message: row.message, signal };
  const answer = await unlessAborted(signal, () => before({ ...variables }, context)).catch((error: unknown) => {
    throw new ValueError(`The "before" script failed: ${errorText(error)}`);
  });
  return readinessOf(answer);
}

function readinessOf(answer: unknown): Readiness {
  if (answer === undefined || answer === true || answer === 'run') return 'run';
  if (answer === false || answer === 'skip') return { skippedBy: 'before' };
  if (answer === 'later') return { waitMs: LATER_MS };

  const waitMs = parseDuration(String(Object(answer).later));
  if (waitMs !== undefined) return { waitMs };
  throw new ValueError(`A "before" script returns 'run', 'skip', 'later' or a wait such as { later: '5m' }.`);
}
