import type { MessageType } from '../../definition/message-type.js';
import { EMPTY_JOURNAL } from '../../engine/journal.js';
import type { Queryable } from '../../postgres/connection.js';
import { type MessageRecord, Records } from '../../postgres/store/records.js';
import { type Envelope, messageFrom } from '../envelope.js';
import { type Job, prepareJob } from '../job.js';

/** A message with rejected rows, locked against a replay. Whoever changes those rows takes this lock first. */
export class HeldMessage {
  private constructor(
    private readonly db: Queryable,
    private readonly schema: string,
    private readonly typeName: string,
    readonly record: MessageRecord,
    /** Undefined if its body or its type has gone. */
    readonly job: Job | undefined,
  ) {}

  /** Keys that are no message's are left out. */
  static async lock(
    db: Queryable,
    schema: string,
    type: MessageType | string,
    keys: readonly string[],
  ): Promise<HeldMessage[]> {
    const name = typeof type === 'string' ? type : type.name;
    const held: HeldMessage[] = [];

    for (const record of await new Records(schema, name).lock(db, keys)) {
      const { rows } = await db.query<{ body: Buffer | null; envelope: Envelope | null }>(
        `select body, envelope from ${schema}.message_records where type = $1 and key = $2`,
        [name, record.key],
      );
      const { body = null, envelope = null } = rows[0] ?? {};
      const job = body && typeof type !== 'string' ? prepareJob(type, messageFrom(envelope, body)) : undefined;
      held.push(new HeldMessage(db, schema, name, record, job));
    }
    return held;
  }

  /**
   * Notes that these rows are never to run again, and resolves a dead letter that has no other row left.
   * Call it once their rejections and journals are gone.
   *
   * @param endsJob no other row is to run either
   */
  async close(numbers: readonly number[], resolution: 'succeeded' | 'discarded', endsJob = false): Promise<void> {
    const { db, schema, record, job } = this;
    const reached = numbers.reduce((most, number) => Math.max(most, number), record.reached);
    const isAtEnd = job !== undefined && job.refusal === undefined && reached >= job.decoded.rows.length;
    const has = (table: string): string => `exists (select from ${schema}.${table} where type = $1 and key = $2)`;

    // A row up to "reached" counts as finished unless it has a journal.
    await db.query(
      `insert into ${schema}.journal (type, key, row_number, entries)
       select $1, $2, number, $5 from (
         select generate_series($3::int + 1, $4::int) except select unnest($6::int[])) as passed (number)
       on conflict do nothing`,
      [this.typeName, record.key, record.reached, reached, EMPTY_JOURNAL, numbers],
    );
    await db.query(
      `update ${schema}.message_records set reached = $3, version = version + 1,
         status = case when status = 'dead' and ($5 or ($4 and not ${has('journal')})) then $6 else status end
       where type = $1 and key = $2`,
      [this.typeName, record.key, reached, isAtEnd, endsJob, resolution],
    );
    await db.query(
      `update ${schema}.message_records
       set body = null, envelope = null, reason = null, step = null, code = null, updated_at = now()
       where type = $1 and key = $2 and status in ('succeeded', 'discarded') and not ${has('rejections')}`,
      [this.typeName, record.key],
    );
  }
}
