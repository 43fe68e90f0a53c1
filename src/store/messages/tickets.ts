import type { Queryable } from '../../postgres/connection.js';
import type { RecordStatus } from './states.js';
import { hasMendedRow, replaySql } from './states.js';

/** Of a record that has ended since its broker was last told. An index has the same condition. */
export const IS_UNREPORTED = `tickets is not null and reported is distinct from version
  and status in ('succeeded', 'dead', 'discarded')`;

export interface TicketedRecord {
  readonly key: string;
  readonly status: RecordStatus;
  readonly reason: string | null;
  readonly bodyHash: string | null;
  readonly tickets: readonly string[];
}

const COLUMNS = `key, status, reason, replace(body_hash::text, '-', '') as "bodyHash", coalesce(tickets, '{}') as tickets`;

/** A ticket names a BullMQ job whose message has moved to Postgres. It is kept until the job is told the result. */
export class Tickets {
  constructor(private readonly type: string) {}

  async lock(db: Queryable, keys: readonly string[]): Promise<TicketedRecord[]> {
    const text = `select ${COLUMNS} from ${db.schema}.message_records
      where type = $1 and key = any ($2) order by key for update`;
    return (await db.query<TicketedRecord>(text, [this.type, keys])).rows;
  }

  /** For locked records. The caller tells the broker how each of these stands now. */
  async add(db: Queryable, added: readonly { key: string; ticket: string }[]): Promise<void> {
    if (added.length === 0) return;

    await db.query(
      `update ${db.schema}.message_records r
       set tickets = r.tickets || given.tickets, reported = case when r.tickets is null then version else reported end
       from (select key, array_agg(ticket) as tickets from unnest($2::text[], $3::text[]) as added (key, ticket) group by key) given
       where r.type = $1 and r.key = given.key`,
      [this.type, added.map(({ key }) => key), added.map(({ ticket }) => ticket)],
    );
  }

  /** Gives a record's tickets to the record of another type that takes its message over. */
  async pass(db: Queryable, key: string, to: { readonly type: string; readonly key: string }): Promise<void> {
    await db.query(
      `update ${db.schema}.message_records r set tickets = r.tickets || old.tickets, reported = null
       from ${db.schema}.message_records old
       where (r.type, r.key) = ($3, $4) and (old.type, old.key) = ($1, $2) and old.tickets is not null`,
      [this.type, key, to.type, to.key],
    );
  }

  /**
   * Replays locked dead letters, in this order, because one of the broker's clients has retried their jobs. Gives the
   * keys of those that it left, because they have a mended row.
   */
  async replay(db: Queryable, keys: readonly string[]): Promise<string[]> {
    if (keys.length === 0) return [];

    const { rows } = await db.query<{ key: string }>(
      `with chosen as (
         select * from (select $1::text as type, * from unnest($2::text[]) with ordinality as given (key, position)) letter
         where not ${hasMendedRow(db.schema)}),
       entry as (
         insert into ${db.schema}.audit_log (actor, action, type, affected, detail)
         select 'BullMQ', 'replay', $1, count(*), '{}' from chosen having count(*) > 0 returning id),
       items as (insert into ${db.schema}.audit_items select id, type, key from entry, chosen),
       ${replaySql(db.schema, { entry: '(table entry)', order: 'position' })}
       select unnest($2) as key except select key from chosen`,
      [this.type, keys],
    );
    return rows.map(({ key }) => key);
  }

  async lockUnreported(db: Queryable, afterKey: string, limit: number): Promise<TicketedRecord[]> {
    const { rows } = await db.query<TicketedRecord>(
      `select ${COLUMNS} from ${db.schema}.message_records where type = $1 and key > $2 and ${IS_UNREPORTED}
       order by key limit $3 for update skip locked`,
      [this.type, afterKey, limit],
    );
    return rows;
  }

  /** A dead letter keeps its tickets for a replay. */
  async markReported(db: Queryable, keys: readonly string[]): Promise<void> {
    await db.query(
      `update ${db.schema}.message_records set reported = version, tickets = case when status = 'dead' then tickets end
       where type = $1 and key = any ($2)`,
      [this.type, keys],
    );
  }
}
