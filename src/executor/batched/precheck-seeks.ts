import type { SeekStep } from '../../definition/step.js';
import type { RowRun } from '../../engine/row-run.js';
import { isPlain, performedBy, requestOf } from '../../engine/single-request.js';
import type { Formula } from '../../formula/formula.js';
import { isKnown } from '../../plan/key-prediction.js';
import type { Plan } from '../../plan/plan.js';
import { tryStatements } from '../../postgres/try-statements.js';
import { ValueError } from '../../values/value.js';
import { decode } from '../decode.js';
import { encode } from '../encode.js';
import { type Answer, send } from '../send.js';
import type { Session } from '../session.js';
import { cannotBeAsked } from './violation-query.js';

/** The seeks that a formula reads. Undefined if it reads anything else that only a row's run can tell. */
export function seeksBehind(plan: Plan, { reads }: Formula<unknown>): SeekStep[] | undefined {
  const seeks = plan.type.steps.filter((step) => step.kind === 'seek').filter(({ slot }) => reads.steps.has(slot));
  const isAll = !reads.volatile && seeks.length === reads.steps.size;
  return isAll && seeks.every((seek) => mayGoAhead(plan, seek)) ? seeks : undefined;
}

/** One that locks its rows must wait for the batch's locks, and one with a `when` may be too costly for every row. */
function mayGoAhead(plan: Plan, seek: SeekStep): boolean {
  const stepPlan = plan.steps[seek.slot];
  const locks = stepPlan?.kind !== 'table' || stepPlan.lookup?.lock;
  return !locks && isPlain(seek) && !seek.when && seek.match.every(({ formula }) => isKnown(formula));
}

/** Gives stand-ins for rows what a seek finds before the batch has run. False if Postgres refuses it. */
export async function prefetchSeek(session: Session, seek: SeekStep, rows: readonly RowRun[]): Promise<boolean> {
  const { connection, plan } = session;

  const finds = rows.flatMap((row) => {
    try {
      const request = requestOf(row, seek);
      return { row, request, elements: encode(plan, request) };
    } catch (error) {
      if (error instanceof ValueError) return [];
      throw error;
    }
  });

  const operations = finds.map(({ elements }) => elements);
  const answers = await session.checked(tryStatements(connection, () => send(connection, operations), cannotBeAsked));
  if (!answers) return false;

  for (const [index, { row, request }] of finds.entries()) {
    row.steps[seek.slot] = performedBy(seek, decode(plan, request, answers[index] as Answer)).state;
  }
  return true;
}
