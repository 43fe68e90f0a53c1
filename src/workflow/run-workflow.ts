import { setTimeout as sleep } from 'node:timers/promises';
import { workflowNamed } from '../definition/config.js';
import type { Workflow } from '../definition/workflow/workflow.js';
import { errorText } from '../errors/error-text.js';
import type { Database } from '../postgres/database.js';
import { classify } from '../postgres/error-class.js';
import { keepRenewing } from '../store/lease.js';
import { disabledTypes } from '../store/message-types.js';
import { findInnerRun, findRun } from '../store/workflows/find-runs.js';
import {
  addRun,
  freeRuns,
  type HeldRun,
  type RunEnd,
  releaseRun,
  renewRunLease,
  reopenRun,
  takeRun,
  withdrawRun,
} from '../store/workflows/runs.js';
import { ValueError } from '../values/value.js';
import { onAbort, RunInterrupted } from './abort.js';
import { LinkWalk } from './links.js';
import { givenValues } from './run-scope.js';
import { type Host, RunState } from './run-state.js';
import { endSessions, runTag, tagWithin } from './sessions.js';
import { taskFailureOf } from './tasks/task-states.js';
import { type InnerRun, TaskTries } from './tasks/try-task.js';

const WAIT_MS = 250;
/** A run that brings down each process that takes it must not do so for ever. */
const MOST_TAKEOVERS = 20;

/** Goes on with a run that nobody holds. Undefined if it could not be taken. */
export async function adoptRun(host: Host, workflow: Workflow, id: number): Promise<RunEnd | undefined> {
  const run = await takeRun(host.db, workflow, id, false);
  return run && holdRun(host, workflow, run);
}

/** Sees a run to its end: here, once it can be taken, unless another process gets there first. */
export async function finishRun(host: Host, workflow: Workflow, id: number, tag?: string): Promise<RunEnd> {
  const { db, signal } = host;

  for (;;) {
    const run = await takeRun(db, workflow, id, true);
    if (run) return holdRun(host, workflow, run, tag);

    if (signal.aborted && !(signal.reason instanceof RunInterrupted))
      await withdrawRun(db, id, errorText(signal.reason));
    const end = await recordedEnd(db, id);
    if (end) return end;
    signal.throwIfAborted();

    // It may be waiting for a run whose process has died, with no worker there to take that over.
    const ahead = (await freeRuns(db, [workflow.name])).get(workflow.name);
    const isInTheWay = ahead !== undefined && ahead !== id && workflow.variables.some(({ persistent }) => persistent);
    if (!(isInTheWay && (await adoptRun(host, workflow, ahead)))) await sleep(WAIT_MS);
  }
}

async function recordedEnd(db: Database, id: number): Promise<RunEnd | undefined> {
  const { status, reason } = (await findRun(db, id)) ?? {};
  return status === 'SUCCEEDED' || status === 'FAILED' ? { status, reason: reason ?? undefined } : undefined;
}

/** A task has one inner run. Another try of the task resumes it. */
async function runInner(host: Host, { tag, ...inner }: InnerRun): Promise<void> {
  const { db, config } = host;
  const workflow = workflowNamed(config, inner.workflow);
  const variables = givenValues(workflow, inner.variables);

  const earlier = await findInnerRun(db, inner.parent.id, inner.parent.task);
  const hasBegun = earlier?.status === 'RUNNING' || earlier?.status === 'SUCCEEDED';
  if (!hasBegun && (await disabledTypes(db)).has(workflow.name)) {
    throw new ValueError(`The workflow "${workflow.name}" is disabled.`);
  }

  const id = earlier?.id ?? (await addRun(db, { ...inner, variables, startedBy: 'workflow' }));
  if (earlier) await db.transaction((transaction) => reopenRun(transaction, workflow, id, false));

  const { status, reason } = await finishRun(host, workflow, id, tag);
  if (status === 'FAILED') throw new ValueError(`Run ${id} of "${workflow.name}" failed. ${reason}`);
}

/**
 * Takes a run that this process holds to its end. If it throws, the run is left for another process to go on with.
 * @param outerTag of the task that this run is within
 */
async function holdRun(host: Host, workflow: Workflow, run: HeldRun, outerTag?: string): Promise<RunEnd> {
  const { db } = host;
  if (outerTag === undefined && run.holder > 1 && !db.isSingle) await endSessions(db, runTag(db, run.id));

  const tag = outerTag ?? tagWithin(runTag(db, run.id), run.holder);
  const state = new RunState(host, workflow, run, tag);
  const stopWatching = watch(state);

  try {
    abortIfUnrunnable(state);
    await new LinkWalk(state, new TaskTries(state, runInner)).walk();
    await state.states.flush();
    await state.states.close();

    state.throwIfInterrupted();
    return await conclude(state);
  } catch (error) {
    await Promise.all([state.states.close(), state.shared.rollback()]);
    if (error instanceof RunInterrupted) await releaseRun(db, run);

    // A run that is cancelled is ended from outside, and this process merely loses it.
    const end = await recordedEnd(db, run.id).catch(() => undefined);
    if (end) return end;
    throw error;
  } finally {
    stopWatching();
  }
}

function abortIfUnrunnable(state: RunState): void {
  const { takeovers, from } = state.run;

  if (takeovers > MOST_TAKEOVERS) state.abort(`The run lost its worker or its database ${takeovers} times.`);
  if (from !== null && !state.workflow.tasks.some(({ name }) => name === from)) {
    state.abort(`The run was to begin at "${from}", which is no longer a task.`);
  }
}

/** Renews the run's lease, and stops the run when it must. Gives the way to end all that. */
function watch(state: RunState): () => void {
  const { host, run, shared, tries } = state;
  const watching = new AbortController();

  keepRenewing(
    () => renewRunLease(host.db, run.id, run.holder),
    () => state.interrupt(new RunInterrupted(`Another process has taken over run ${run.id}.`)),
    watching.signal,
  );
  if (!host.db.isSingle) tries.watchForLockWaits(shared, watching.signal);

  const forgetDrain = host.draining && onAbort(host.draining, () => state.drain());
  const forgetStop = onAbort(host.signal, () => {
    const { reason } = host.signal;
    if (reason instanceof RunInterrupted) state.interrupt(reason);
    else state.abort(errorText(reason));
  });

  return () => {
    watching.abort();
    forgetDrain?.();
    forgetStop();
  };
}

async function conclude(state: RunState): Promise<RunEnd> {
  const { states, workflow } = state;
  for (const { name } of workflow.tasks) {
    if (states.get(name).status === 'NOTSTARTED') states.change(name, { status: 'SKIPPED', skippedBy: 'end' });
  }

  if (state.failure === undefined) {
    const success: RunEnd = { status: 'SUCCEEDED', reason: undefined };
    try {
      await state.recordEnd(success);
      return success;
    } catch (error) {
      if (classify(error) === 'unavailable') throw error;
      state.failure = `The workflow's transaction could not commit: ${taskFailureOf(error).errorMessage}`;
    }
  }

  await state.shared.rollback();
  state.undoPending();

  const failure: RunEnd = { status: 'FAILED', reason: state.failure };
  await state.recordEnd(failure);
  return failure;
}
