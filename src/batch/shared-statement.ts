import type { Step } from '../definition/step.js';
import { TimedOut } from '../engine/requests.js';
import { findCulprits, PROBE_SAVEPOINT } from './culprits.js';
import { failureOf } from './failure.js';
import type { Group } from './group.js';
import type { Plan } from './plan/plan.js';
import type { Runner } from './runner.js';
import { type Answer, RowsDropped } from './send.js';

/** Below this many rows, running each with care is cheaper than finding the one that failed. */
const WORTH_SEARCHING = 6;
const SUSPECT_FOR_MS = 10_000;

/** When each step last failed in a shared statement. Such a step gets a savepoint, so that its rows can be searched. */
const lastFailed = new WeakMap<Step, number>();

function isSuspect(step: Step): boolean {
  return performance.now() - (lastFailed.get(step) ?? Number.NEGATIVE_INFINITY) < SUSPECT_FOR_MS;
}

export function hasSuspectStep({ type }: Plan): boolean {
  return type.allSteps.some(isSuspect);
}

export interface SharedStatement {
  readonly runners: readonly Runner[];
  readonly sent: Promise<unknown>;
  /** One for each row. Undefined if the statement failed, which spoils the group. */
  answers(): Promise<Answer[] | undefined>;
}

/**
 * Sends the operations that some rows wait for, all of one step.
 * @param alone nothing will be sent behind it before it is answered
 */
export function share(group: Group, runners: readonly Runner[], alone: boolean): SharedStatement {
  const { session } = group;
  const step = runners[0]?.request?.step as Step;
  const searchable = runners.length >= WORTH_SEARCHING;
  const probed = alone && searchable && isSuspect(step);

  group.save();
  if (probed) session.save(PROBE_SAVEPOINT);
  const sent = session.send(runners.map(({ elements }) => elements));
  sent.catch(() => {});
  session.connection.flush();

  async function answers(): Promise<Answer[] | undefined> {
    let failure: unknown;
    try {
      const answered = await sent;
      if (probed) session.release(PROBE_SAVEPOINT);
      return answered;
    } catch (error) {
      failure = error instanceof RowsDropped ? error : failureOf(session, step, error);
      if (failure instanceof TimedOut) throw error;
    }

    lastFailed.set(step, performance.now());
    group.spoiled = true;
    if (probed) session.restore(PROBE_SAVEPOINT);

    const culprits = probed ? await findCulprits(session, runners, failure) : searchable ? [] : runners;
    for (const runner of culprits) group.blame(runner);
    return undefined;
  }

  return { runners, sent, answers };
}
