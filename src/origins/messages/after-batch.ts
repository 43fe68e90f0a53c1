import { Summary } from '../../checks/summary.js';
import { hasRecycleKey } from '../../engine/row-keys.js';
import type { RowRun } from '../../engine/row-run.js';
import type { Session } from '../../executor/session.js';
import { saveCheckRun } from '../../store/check-runs.js';
import { dropReplaced, type RanJob } from '../rejected/drop.js';
import type { Attempt } from './attempt.js';

/** Replaces older rejected rows and the summary of checks. Call it once the rows are on record. */
export async function afterBatch(
  session: Session,
  schema: string,
  attempts: readonly Attempt[],
  ran: readonly RowRun[][],
): Promise<void> {
  const { connection, plan } = session;
  const { type } = plan;

  if (hasRecycleKey(type)) {
    const jobs = ran.flatMap((rows, index): RanJob[] => {
      const { job, record } = attempts[index] as Attempt;
      // The rows of a replay may be older than any that they would replace.
      const isReplay = record?.status === 'waiting' && record.reason !== null;
      return isReplay ? [] : [[job.key, rows]];
    });
    await session.checked(dropReplaced(connection, schema, type, jobs));
  }

  const last = type.checks.length > 0 ? ran.at(-1) : ran.findLast((rows) => rows.some(brokeConstraint));
  if (!last) return;

  const summary = new Summary(type.checks);
  for (const { errors } of last) summary.add(errors);
  await session.checked(saveCheckRun(connection, schema, type.name, 'flow', summary.counts));
}

function brokeConstraint({ errors }: RowRun): boolean {
  return errors.length > 0 && errors.some(({ check }) => check);
}
