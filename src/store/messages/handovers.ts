import type { Queryable } from '../../postgres/connection.js';
import { lockByName } from '../../postgres/named-lock.js';
import type { Envelope } from './envelope.js';

/** Many heartbeats, since a worker that is wrongly taken for gone loses messages, and the other mistake only delays some. */
const ALIVE = "interval '1 minute'";

export const HANDOVER_PREFIX = 'queue:';

export interface Handover {
  readonly key: string;
  readonly body: Buffer;
  readonly envelope: Envelope;
  readonly declinedBy: readonly string[];
  readonly hasTickets: boolean;
}

/**
 * The messages of one queue that a worker did not accept while workers with another routing were alive. They are
 * records that are `waiting` and not `stored`, so no lane takes them.
 */
export class Handovers {
  /** Stands as the type of their records. */
  readonly type: string;

  constructor(
    private readonly queue: string,
    private readonly routing: string,
  ) {
    this.type = HANDOVER_PREFIX + queue;
  }

  /** How the live workers route the queue, apart from this worker's way. */
  async otherRoutings(db: Queryable): Promise<string[]> {
    const { rows } = await db.query<{ routing: string }>(
      `select distinct routings ->> $1 as routing from ${db.schema}.workers
       where routings ->> $1 <> $2 and seen_at > now() - ${ALIVE}`,
      [this.queue, this.routing],
    );
    return rows.map(({ routing }) => routing);
  }

  async exist(db: Queryable): Promise<boolean> {
    const text = `select from ${db.schema}.message_records
      where status = 'waiting' and type = $1 and not stored limit 1`;
    return (await db.query(text, [this.type])).rowCount > 0;
  }

  /** Locks the oldest that this worker has yet to try, or that every live worker has declined. One worker at a time. */
  async lock(
    transaction: Queryable,
    others: readonly string[],
    limit: { readonly count: number; readonly bytes: number },
  ): Promise<Handover[]> {
    await lockByName(transaction, `handovers ${transaction.schema} ${this.queue}`);

    const { rows } = await transaction.query<Handover>(
      `select key, body, envelope, coalesce(declined_by, '{}') as "declinedBy", tickets is not null as "hasTickets" from (
         select *, sum(octet_length(body)) over (order by updated_at, key) - octet_length(body) as bytes_before from (
           select key, body, envelope, declined_by, tickets, updated_at from ${transaction.schema}.message_records
           where status = 'waiting' and type = $1 and not stored
             and (declined_by is null or $2 <> all (declined_by) or declined_by @> $3)
           order by updated_at limit $4 for update) oldest) counted
       where bytes_before < $5 order by updated_at, key`,
      [this.type, this.routing, others, limit.count, limit.bytes],
    );
    return rows;
  }

  async decline(transaction: Queryable, keys: readonly string[]): Promise<void> {
    await transaction.query(
      `update ${transaction.schema}.message_records set declined_by = declined_by || $3::text
       where type = $1 and key = any ($2)`,
      [this.type, keys, this.routing],
    );
  }
}
