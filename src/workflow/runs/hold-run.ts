import { setTimeout as sleep } from 'node:timers/promises';
import type { Workflow } from '../../definition/workflow/workflow.js';
import { errorText } from '../../errors/error-text.js';
import { classify } from '../../postgres/error-class.js';
import { LinkWalk } from '../links/link-walk.js';
import { type HeldRun, HOLD_MS, keepHolding, letGo, type RunEnd } from '../run-store.js';
import { failureOf } from '../tasks/task-failure.js';
import { type InnerRun, TaskTries } from '../tasks/task-tries.js';
import { endSessions, runTag, tagWithin } from '../transactions/sessions.js';
import { type Host, RunState } from './run-state.js';
import { onAbort, RunInterrupted } from './stops.js';

const LOCK_WATCH_MS = 500;
/** A run that brings down each process that takes it must not do so for ever. */
const MOST_TAKEOVERS = 20;

export interface HoldOptions {
  runInner(host: Host, inner: InnerRun): Promise<void>;
  /** Of the task that this run is within. */
  readonly tag?: string | undefined;
}

/** Takes a run that this process holds to its end. If it throws, the run is left for another process to go on with. */
export async function holdRun(host: Host, workflow: Workflow, run: HeldRun, options: HoldOptions): Promise<RunEnd> {
  const { db } = host;
  if (options.tag === undefined && run.holder > 1 && !db.isSingle) await endSessions(db, runTag(db, run.id));

  const tag = options.tag ?? tagWithin(runTag(db, run.id), run.holder);
  const state = new RunState(host, workflow, run, tag);
  const stopWatching = watch(state);

  try {
    refuseHopeless(state);
    await new LinkWalk(state, new TaskTries(state, options.runInner)).walk();
    await state.book.secure();
    await state.book.close();

    state.throwIfInterrupted();
    return await conclude(state);
  } catch (error) {
    await Promise.all([state.book.close(), state.shared.rollback()]);
    if (error instanceof RunInterrupted) await letGo(db, run);
    throw error;
  } finally {
    stopWatching();
  }
}

function refuseHopeless(state: RunState): void {
  const { takeovers, from } = state.run;

  if (takeovers > MOST_TAKEOVERS) state.abort(`The run lost its worker or its database ${takeovers} times.`);
  if (from !== null && !state.workflow.tasks.some(({ name }) => name === from)) {
    state.abort(`The run was to begin at "${from}", which is no longer a task.`);
  }
}

/** Keeps the hold on the run, and stops the run when it must. Gives the way to end all that. */
function watch(state: RunState): () => void {
  const { host, run, shared, tries } = state;
  const watching = new AbortController();

  async function repeat(everyMs: number, work: () => Promise<void>): Promise<void> {
    while (await sleep(everyMs, true, { signal: watching.signal }).catch(() => false)) await work().catch(() => {});
  }

  repeat(HOLD_MS / 4, async () => {
    if (await keepHolding(host.db, run.id, run.holder)) return;
    state.interrupt(new RunInterrupted(`Another process has taken over run ${run.id}.`));
  });
  if (!host.db.isSingle) repeat(LOCK_WATCH_MS, () => tries.stopThoseWaitingFor(shared.idlePid));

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
  const { book, workflow } = state;
  for (const { name } of workflow.tasks) {
    if (book.get(name).status === 'NOTSTARTED') book.change(name, { status: 'SKIPPED' });
  }

  if (state.failure === undefined) {
    const success: RunEnd = { status: 'SUCCEEDED', reason: undefined };
    try {
      await state.recordEnd(success);
      return success;
    } catch (error) {
      if (classify(error) === 'unavailable') throw error;
      state.failure = `The workflow's transaction could not commit: ${failureOf(error).errorMessage}`;
    }
  }

  await state.shared.rollback();
  state.undoPending();

  const failure: RunEnd = { status: 'FAILED', reason: state.failure };
  await state.recordEnd(failure);
  return failure;
}
