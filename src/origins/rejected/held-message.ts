import type { MessageType } from '../../definition/message-type.js';
import type { Queryable } from '../../postgres/connection.js';
import { messageFrom } from '../../store/messages/envelope.js';
import { type MessageRecord, Records } from '../../store/messages/records.js';
import { resolveRows } from '../../store/messages/states.js';
import { type Incoming, type Job, prepareJob, whyRefused } from '../messages/job.js';

/** A message with rejected rows, locked against a replay. Whoever changes those rows takes this lock first. */
export interface HeldMessage {
  readonly type: string;
  readonly record: MessageRecord;
  readonly keepsBody: boolean;
  /** These two are undefined if its body or its type has gone. The job is decoded when it is first read. */
  readonly incoming: Incoming | undefined;
  readonly job: Job | undefined;
}

/** Rows of a message that are never to run again. */
export interface ClosedRows {
  readonly message: HeldMessage;
  readonly numbers: readonly number[];
  /** No other row is to run either. */
  readonly endsJob?: boolean;
}

/** Keys that are no message's are left out. */
export async function holdMessages(
  db: Queryable,
  type: MessageType | string,
  keys: readonly string[],
): Promise<HeldMessage[]> {
  const name = typeof type === 'string' ? type : type.name;
  const store = new Records(db.schema, name);
  const records = await store.lock(db, keys);
  const found = records.map(({ key }) => key);
  const bodies = typeof type === 'string' ? undefined : await store.bodies(db, found);

  return records.map((record) => {
    const kept = bodies?.get(record.key);
    const incoming = kept?.body ? messageFrom(kept.envelope, kept.body) : undefined;
    let job: Job | undefined;

    return {
      type: name,
      record,
      keepsBody: typeof type !== 'string' && type.keepBodyMs > 0,
      incoming,
      get job() {
        job ??= incoming && prepareJob(type as MessageType, incoming);
        return job;
      },
    };
  });
}

/** Marks rows as finished, and resolves each dead letter with no row left. First delete their rejections and journals. */
export async function closeRows(
  db: Queryable,
  closed: readonly ClosedRows[],
  resolution: 'succeeded' | 'discarded',
): Promise<void> {
  if (closed.length > 0) await resolveRows(db, closed.map(progressOf), resolution);
}

function progressOf({ message: { type, record, job, keepsBody }, numbers, endsJob = false }: ClosedRows) {
  const reached = numbers.reduce((most, number) => Math.max(most, number), record.reached);
  const isAtEnd = job !== undefined && whyRefused(job) === undefined && reached >= job.decoded.rows.length;
  return { type, key: record.key, before: record.reached, reached, numbers, isAtEnd, endsJob, keepsBody };
}
