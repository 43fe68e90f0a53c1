import { checkWork } from '../../checks/flow-checks.js';
import type { RowInput } from '../../engine/row-run.js';
import type { Progress, Work } from '../../executor/execution.js';
import type { Session } from '../../executor/session.js';
import type { Ending, Part } from '../../pipeline/origin.js';
import { DatabaseFault } from '../../postgres/error-class.js';
import { unpackIfPossible } from '../../source/compression.js';
import { Records } from '../../store/messages/records.js';
import { BATCH_BYTES } from '../../store/messages/stored.js';
import { OBSTACLES } from '../../store/rejections/obstacles.js';
import type { RejectedJob, Rejection } from '../../store/rejections/rejections.js';
import { Rejections } from '../../store/rejections/rejections.js';
import { groupBy } from '../../util/group-by.js';
import { rowsToRun } from '../messages/job.js';
import { closeRows, type HeldMessage, holdMessages } from './held-message.js';
import type { Recycling } from './recycling.js';
import { checkAgainstLoaded, inputOf } from './rejected-input.js';

/** Runs what is left of some messages, in order and in batches, with their rejected rows as they now stand. */
export function recycleMessages(recycling: Recycling, jobs: readonly RejectedJob[]): Promise<void> {
  return recycling.pipeline.run(
    {
      itemsAre: 'jobs',
      open: (session, items) => new RecycledPart(recycling, session, items),
      choose: (items, { clock }) =>
        clock.kind === 'shared' ? withinBytes(items, ({ bytes }) => bytes) : items.slice(0, 1),
      goesOn: () => !recycling.signal?.aborted,
    },
    jobs,
  );
}

/** The first of the jobs, and as many more as fit. */
function withinBytes(jobs: readonly RejectedJob[], bytesOf: (job: RejectedJob) => number): readonly RejectedJob[] {
  let total = 0;
  const end = jobs.findIndex((job) => {
    total += bytesOf(job);
    return total > BATCH_BYTES;
  });
  return end < 0 ? jobs : jobs.slice(0, Math.max(end, 1));
}

class RecycledPart implements Part<RejectedJob> {
  /** By job. Undefined for one that does not run. */
  private messages: (HeldMessage | undefined)[] = [];
  private readonly obstacles = new Map<RejectedJob, string>();
  /** How many rows of a message that commits as it goes are on record. */
  private saved = 0;

  constructor(
    private readonly recycling: Recycling,
    private readonly session: Session,
    private readonly jobs: readonly RejectedJob[],
  ) {}

  async claim(): Promise<Work> {
    const { recycling, session } = this;
    const { type } = recycling.pipeline;
    const keysOf = (jobs: readonly RejectedJob[]) => jobs.map(({ key }) => key);

    const messages = await holdMessages(session.connection, type, keysOf(this.jobs));
    const messageOf = new Map(messages.map((message) => [message.record.key, message]));
    // The jobs were chosen by their stored size, and a compressed body may be a thousand times that.
    const jobs = withinBytes(this.jobs, ({ key }) => {
      const incoming = messageOf.get(key)?.incoming;
      return incoming ? unpackIfPossible(type.source.limits, incoming.body, incoming.contentEncoding).length : 0;
    });

    const rejections = await new Rejections(session.connection, type.name).lockOfJobs(keysOf(jobs));
    const rejectionsOf = groupBy(rejections, ({ key }) => key);

    const inputs = jobs.map((job) => {
      const own = inputsOf(recycling, messageOf.get(job.key), rejectionsOf.get(job.key));
      if (!own && rejectionsOf.has(job.key)) this.obstacles.set(job, obstacleOf(messageOf.get(job.key)));
      this.messages.push(own && messageOf.get(job.key));
      return [job.key, own ?? []] as const;
    });
    const checked = await checkAgainstLoaded(session.connection, type, inputs);
    return { ...(await checkWork(session, checked)), commits: jobs.length === 1 ? 'betweenRows' : undefined };
  }

  async record({ ran }: Progress): Promise<Ending> {
    const { recycling, session } = this;
    const recycled = ran.flatMap((all, index) => {
      const message = this.messages[index];
      return message
        ? [{ key: message.record.key, attempt: message.record.attempts, rows: all.slice(this.saved), message }]
        : [];
    });
    await recycling.record(session, recycled);

    const closed = recycled.map(({ message, rows }) => ({
      message,
      numbers: rows.filter((row) => row.finished).map(({ rowNumber }) => rowNumber),
      endsJob: rows.at(-1)?.jobEnd?.status === 'success',
    }));
    await closeRows(session.connection, closed, 'succeeded');
    return 'commit';
  }

  ended({ ran, pause }: Progress): readonly RejectedJob[] | undefined {
    const { recycling } = this;
    for (const rows of ran) recycling.count(rows.slice(this.saved));
    this.saved = ran[0]?.length ?? 0;
    if (pause) return undefined;

    const done = this.jobs.slice(0, ran.length);
    for (const [job, obstacle] of this.obstacles) if (done.includes(job)) recycling.skip(job.count, obstacle);
    return done;
  }

  async reclaim(): Promise<void> {
    const { db, type } = this.recycling.pipeline;
    const before = this.messages[0] as HeldMessage;
    const [record] = await new Records(db.schema, type.name).lock(this.session.connection, [before.record.key]);

    if (record?.version !== before.record.version + 1)
      throw new DatabaseFault('contention', 'The message has changed.');
    this.messages = [{ ...before, record }];
  }
}

function obstacleOf(message: HeldMessage | undefined): string {
  const status = message?.record.status;
  return status === 'waiting' || status === 'retrying' ? OBSTACLES.withWorkers : OBSTACLES.unreadable;
}

/** Undefined if the message has no rejected row left, or cannot be recycled. */
function inputsOf(
  recycling: Recycling,
  message: HeldMessage | undefined,
  rejections: readonly Rejection[] | undefined,
): RowInput[] | undefined {
  if (!rejections || !message?.job) return undefined;

  const { job, record } = message;
  // A message that is waiting or retrying will be run by a worker.
  if (record.status !== 'dead' && record.status !== 'succeeded') return undefined;

  const unfinished = rowsToRun(recycling.pipeline.type, job, record);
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
  const { type } = recycling.pipeline;
  const byNumber = new Map(rejections.map((rejection) => [rejection.number, rejection]));

  return unfinished.flatMap((input) => {
    const rejection = byNumber.get(input.source.number);
    if (!rejection) return isDead ? input : [];
    if (!recycling.isChosen(rejection) && type.commit !== 'message') return [];

    // The body is exact, where the kept row has lost whatever Postgres cannot store.
    return rejection.edited ? { ...input, ...inputOf(type, rejection, input.message) } : input;
  });
}
