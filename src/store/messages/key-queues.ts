import type { Queryable } from '../../postgres/connection.js';
import type { Database } from '../../postgres/database.js';
import { lockByName } from '../../postgres/named-lock.js';
import { arrayLiteral } from '../../postgres/quote.js';

/** The sequence numbers at the two ends of a queue. */
export interface KeyQueueEnds {
  readonly first: string;
  readonly last: string;
}

/** The stored messages of one type that wait behind each other, a queue for each order key. */
export class KeyQueues {
  constructor(private readonly type: string) {}

  /** Only the keys that have a queue. */
  async ends(db: Queryable, orderKeys: Iterable<string>): Promise<Map<string, KeyQueueEnds>> {
    const end = (which: string) =>
      `(select ${which}(sequence) from ${db.schema}.message_records where type = $1 and order_key = wanted)`;

    const { rows } = await db.query<KeyQueueEnds & { key: string }>(
      `select wanted as key, first::text, ${end('max')}::text as last
       from unnest($2::text[]) wanted, lateral ${end('min')} as queue (first)
       where first is not null and exists (
         select from ${db.schema}.message_records where type = $1 and order_key is not null)`,
      [this.type, arrayLiteral([...orderKeys])],
    );
    return new Map(rows.map((row) => [row.key, row]));
  }

  /** Advances the queues whose head has gone by other means than running, as when an operator has erased it. */
  async advanceStuck(db: Database): Promise<void> {
    const { rows } = await db.query<{ key: string }>(
      `select order_key as key from ${db.schema}.message_records
       where type = $1 and order_key is not null group by order_key having count(due_at) = 0`,
      [this.type],
    );
    const keys = rows.map(({ key }) => key);
    if (keys.length > 0) await db.transaction((transaction) => this.advance(transaction, keys));
  }

  /**
   * Makes the first of each queue due, if it was waiting behind another. Call it last in any transaction that has joined
   * or left a queue: the lock lets the later of two such transactions see what the earlier did.
   */
  async advance(db: Queryable, orderKeys: Iterable<string>): Promise<void> {
    const keys = [...new Set(orderKeys)];
    if (keys.length === 0) return;

    await Promise.all([
      // Workers of Rowgate 0.1 take the lock by this name.
      lockByName(db, `lines ${db.schema} ${this.type}`),
      db.query(
        `update ${db.schema}.message_records set due_at = clock_timestamp()
         where type = $1 and due_at is null and stored and key = any (array(
           select (select key from ${db.schema}.message_records
                   where type = $1 and order_key = wanted order by sequence limit 1)
           from unnest($2::text[]) wanted))`,
        [this.type, arrayLiteral(keys)],
      ),
    ]);
  }
}
