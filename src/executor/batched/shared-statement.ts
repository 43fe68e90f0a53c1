import type { Step } from '../../definition/step.js';
import { TimedOut } from '../../engine/requests.js';
import type { Group } from '../group.js';
import type { GroupRow } from '../group-row.js';
import { type Answer, RowsDropped } from '../send.js';
import type { Session } from '../session.js';
import { stepFailureOf } from '../step-failure.js';
import { findFailingRows, PROBE_SAVEPOINT } from './failing-rows.js';

/** Below this many rows, running each with its own savepoints is cheaper than finding the one that failed. */
const WORTH_SEARCHING = 6;
const LATELY_MS = 10_000;

/** A step that has lately failed in a shared statement gets a savepoint, so that its rows can be searched. */
function hasFailedLately({ history }: Session, step: Step): boolean {
  return performance.now() - (history.failedAt.get(step) ?? Number.NEGATIVE_INFINITY) < LATELY_MS;
}

export function hasFailingStep(session: Session): boolean {
  return session.plan.type.allSteps.some((step) => hasFailedLately(session, step));
}

export interface SharedStatement {
  readonly members: readonly GroupRow[];
  readonly sent: Promise<unknown>;
  /** One for each row. Undefined if the statement failed, which aborts the group. */
  answers(): Promise<Answer[] | undefined>;
}

/**
 * Sends the operations that some rows wait for, all of one step.
 * @param alone nothing will be sent behind it before it is answered
 */
export function share(group: Group, members: readonly GroupRow[], alone: boolean): SharedStatement {
  const { session } = group;
  const step = members[0]?.request?.step as Step;
  const searchable = members.length >= WORTH_SEARCHING;
  const probed = alone && searchable && hasFailedLately(session, step);

  group.save();
  if (probed) session.save(PROBE_SAVEPOINT);
  const sent = session.send(members.map(({ elements }) => elements));
  sent.catch(() => {});
  session.connection.flush();

  async function answers(): Promise<Answer[] | undefined> {
    let failure: unknown;
    try {
      const answered = await sent;
      if (probed) session.release(PROBE_SAVEPOINT);
      return answered;
    } catch (error) {
      failure = error instanceof RowsDropped ? error : stepFailureOf(session, step, error);
      if (failure instanceof TimedOut) throw error;
    }

    session.history.failedAt.set(step, performance.now());
    group.aborted = true;
    if (probed) session.restore(PROBE_SAVEPOINT);

    const failing = probed ? await findFailingRows(session, members, failure) : searchable ? [] : members;
    for (const member of failing) group.blame(member, failure);
    return undefined;
  }

  return { members, sent, answers };
}
