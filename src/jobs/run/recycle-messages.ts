import type { Session } from '../../batch/session.js';
import { driveChecked } from '../../checks/drive-checked.js';
import type { RowInput, RowRun } from '../../engine/row-run.js';
import { classify } from '../../postgres/error-class.js';
import { arrayLiteral } from '../../postgres/quote.js';
import { groupBy } from '../../values/group-by.js';
import { BATCH_BYTES } from '../batch-bytes.js';
import { closeRows, type HeldMessage, holdMessages } from '../rejected/held-message.js';
import { inputOf, type Rejection, selectRejections } from '../rejected/rejections.js';
import { rowsToRun } from '../triage.js';
import type { Recycling, RejectedJob } from './recycling.js';

/** What has become of a message. Its rows are undefined if it cannot be recycled. */
interface Result {
  readonly job: RejectedJob;
  readonly rows: readonly RowRun[] | undefined;
}

/** Runs what is left of some messages, in order and in batches, with their rejected rows as they now stand. */
export async function recycleMessages(recycling: Recycling, jobs: readonly RejectedJob[]): Promise<void> {
  let size = jobs.length;
  let carefully = false;

  for (let done = 0; done < jobs.length && !recycling.signal?.aborted; ) {
    const batch = withinBytes(jobs.slice(done, done + size));

    try {
      const results = await recycling.planned.withSession((session) => runBatch(recycling, session, batch, carefully));
      for (const { job, rows } of results) {
        if (rows) recycling.count(rows);
        else recycling.skipped += job.count;
      }
      done += results.length;
      size = 2 * results.length;
      carefully = false;
    } catch (error) {
      if (carefully || classify(error) !== 'timeout') throw error;

      // It is the fault of one message, which halving the batch will find.
      carefully = batch.length === 1;
      size = Math.max(batch.length >> 1, 1);
    }
  }
}

/** The first of the jobs, and as many more as fit. */
function withinBytes(jobs: readonly RejectedJob[]): readonly RejectedJob[] {
  let total = 0;
  return jobs.filter(({ bytes }, index) => {
    total += bytes;
    return index === 0 || total <= BATCH_BYTES;
  });
}

/** Gives a result for the first job at least, and none for those after the driver has stopped. */
async function runBatch(
  recycling: Recycling,
  session: Session,
  jobs: readonly RejectedJob[],
  carefully: boolean,
): Promise<Result[]> {
  const { db, type } = recycling.planned;
  const { connection } = session;
  const keys = jobs.map(({ key }) => key);
  session.begin();

  const messages = await session.checked(holdMessages(connection, db.schema, type, keys));
  const chosen = 'and key = any ($2) order by id for update of r';
  const rejections = await selectRejections(connection, db.schema, chosen, [type.name, arrayLiteral(keys)]);
  const messageOf = new Map(messages.map((message) => [message.record.key, message]));
  const rejectionsOf = groupBy(rejections, ({ key }) => key);

  const inputs = keys.map((key) => inputsOf(recycling, messageOf.get(key), rejectionsOf.get(key)));
  const ran = await driveChecked(
    session,
    inputs.map((each) => each ?? []),
    { carefully },
  );

  const recycled = ran.flatMap((rows, index) => {
    const key = keys[index] as string;
    const message = inputs[index] && messageOf.get(key);
    return message ? [{ key, attempt: message.record.attempts, rows, message }] : [];
  });
  await recycling.record(session, recycled);

  const closed = recycled.map(({ message, rows }) => ({
    message,
    numbers: rows.filter((row) => row.finished).map(({ rowNumber }) => rowNumber),
    endsJob: rows.at(-1)?.jobEnd?.status === 'success',
  }));
  await closeRows(connection, db.schema, closed, 'succeeded');
  await session.commit();

  return ran.map((rows, index) => {
    const job = jobs[index] as RejectedJob;
    const isSkipped = !inputs[index] && rejectionsOf.has(job.key);
    return { job, rows: isSkipped ? undefined : rows };
  });
}

/** Undefined if the message has no rejected row left, or cannot be recycled. */
function inputsOf(
  recycling: Recycling,
  message: HeldMessage | undefined,
  rejections: readonly Rejection[] | undefined,
): RowInput[] | undefined {
  if (!rejections || !message?.job) return undefined;

  const { job, record } = message;
  // Any other is with the workers.
  if (record.status !== 'dead' && record.status !== 'succeeded') return undefined;

  const unfinished = rowsToRun(recycling.planned.type, job, record);
  if (typeof unfinished === 'string') return undefined;
  return choose(recycling, unfinished, rejections, record.status === 'dead');
}

/** @param isDead rows that never ran, or were rolled back, are still wanted */
function choose(
  recycling: Recycling,
  unfinished: readonly RowInput[],
  rejections: readonly Rejection[],
  isDead: boolean,
): RowInput[] {
  const { type } = recycling.planned;
  const byNumber = new Map(rejections.map((rejection) => [rejection.number, rejection]));

  return unfinished.flatMap((input) => {
    const rejection = byNumber.get(input.source.number);
    if (!rejection) return isDead ? input : [];
    if (!recycling.isChosen(rejection) && type.commit !== 'message') return [];

    // The body is exact, where the kept row has lost whatever Postgres cannot store.
    return rejection.edited ? { ...input, ...inputOf(type, rejection, input.message) } : input;
  });
}
