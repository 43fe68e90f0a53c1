import type { MessageType } from '../../definition/message-type.js';
import { EMPTY_JOURNAL } from '../../engine/journal.js';
import type { Queryable } from '../../postgres/connection.js';
import { arrayLiteral } from '../../postgres/quote.js';
import { type Envelope, messageFrom } from '../../store/messages/envelope.js';
import { type MessageRecord, Records } from '../../store/messages/records.js';
import { resolveRows } from '../../store/messages/states.js';
import { type Incoming, type Job, prepareJob } from '../messages/job.js';

/** A message with rejected rows, locked against a replay. Whoever changes those rows takes this lock first. */
export interface HeldMessage {
  readonly type: string;
  readonly record: MessageRecord;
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
  schema: string,
  type: MessageType | string,
  keys: readonly string[],
): Promise<HeldMessage[]> {
  const name = typeof type === 'string' ? type : type.name;
  const records = await new Records(schema, name).lock(db, keys);
  const bodies = new Map<string, Incoming>();

  if (records.length > 0 && typeof type !== 'string') {
    const { rows } = await db.query<{ key: string; body: Buffer; envelope: Envelope | null }>(
      `select key, body, envelope from ${schema}.message_records
       where type = $1 and key = any ($2) and body is not null`,
      [name, arrayLiteral(records.map(({ key }) => key))],
    );
    for (const { key, body, envelope } of rows) bodies.set(key, messageFrom(envelope, body));
  }

  return records.map((record) => {
    const incoming = bodies.get(record.key);
    let job: Job | undefined;

    return {
      type: name,
      record,
      incoming,
      get job() {
        job ??= incoming && prepareJob(type as MessageType, incoming);
        return job;
      },
    };
  });
}

/** Notes the rows, and resolves each dead letter that has no other left. Their rejections and journals must be gone. */
export async function closeRows(
  db: Queryable,
  schema: string,
  closed: readonly ClosedRows[],
  resolution: 'succeeded' | 'discarded',
): Promise<void> {
  if (closed.length === 0) return;

  const progress = closed.map(progressOf);

  // A row up to "reached" counts as finished unless it has a journal.
  await db.query(
    `insert into ${schema}.journal (type, key, row_number, entries)
     select type, key, number, $2
     from json_to_recordset($1) as given (type text, key text, before int, reached int, numbers int[]), lateral (
       select generate_series(before + 1, reached) except select unnest(numbers)) as passed (number)
     on conflict do nothing`,
    [JSON.stringify(progress), EMPTY_JOURNAL],
  );
  await resolveRows(db, schema, progress, resolution);
}

function progressOf({ message: { type, record, job }, numbers, endsJob = false }: ClosedRows) {
  const reached = numbers.reduce((most, number) => Math.max(most, number), record.reached);
  const isAtEnd = job !== undefined && job.refusal === undefined && reached >= job.decoded.rows.length;
  return { type, key: record.key, before: record.reached, reached, numbers, isAtEnd, endsJob };
}
