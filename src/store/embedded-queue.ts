import type { Pulled, PullQueue, Settled } from '../transports/pull/pull-consumer.js';
import type { Counted, OutgoingMessage, QueueSpec, ReceivedMessage } from '../transports/transport.js';
import { queueOf } from '../transports/transport.js';
import { WakeSignal } from '../transports/waiting.js';

export interface SqlClient {
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>;
}

export interface QueueTable {
  readonly db: SqlClient;
  readonly name: string;
  /** One for each consumer. Whoever makes a message ready calls them all, so that nobody has to poll. */
  readonly wakers: Set<() => void>;
}

type Envelope = Pick<ReceivedMessage, 'id' | 'name' | 'contentType' | 'headers' | 'timestampMs'>;

interface QueueRow {
  readonly receipt: string;
  readonly envelope: string;
  readonly body: string;
  readonly mark: string | null;
  readonly redelivered: boolean;
}

const LONGEST_SLEEP_MS = 3_600_000;

/** One consumer's view of `embedded_queue`, the table that stands in for a broker in `rowgate dev`. */
export class TableQueue implements PullQueue<string> {
  private readonly signal = new WakeSignal();
  private readonly wake = () => this.signal.wake();

  constructor(
    private readonly table: QueueTable,
    private readonly spec: QueueSpec,
  ) {
    table.wakers.add(this.wake);
  }

  async take(limit: number, bytes: number): Promise<Pulled<string>[]> {
    const { db, name } = this.table;
    const { rows } = await db.query(
      `with ready as (
         select position, due_at, octet_length(body) as bytes from ${name}
         where queue = $1 and state = 'ready' and due_at <= now()
         order by due_at, position limit $2 for update skip locked),
       placed as (select position, sum(bytes) over (order by due_at, position) - bytes as bytes_before from ready),
       taken as (
         update ${name} set state = 'held'
         where position = any (array(select position from placed where bytes_before < $3))
         returning *)
       select position::text as receipt, envelope, encode(body, 'base64') as body, mark, redelivered
       from taken order by due_at, position`,
      [this.spec.name, limit, bytes],
    );

    return (rows as QueueRow[]).map(({ receipt, envelope, body, mark, redelivered }) => ({
      receipt,
      message: {
        ...(JSON.parse(envelope) as Envelope),
        idScope: undefined,
        routingKey: undefined,
        mark: mark ?? undefined,
        body: Buffer.from(body, 'base64'),
        redelivered,
      },
    }));
  }

  async waitForWork(): Promise<void> {
    const { rows } = await this.table.db.query(
      `select ceil(1000 * extract(epoch from greatest(due_at, now()) - now()))::float8 as ms
       from ${this.table.name} where queue = $1 and state = 'ready' order by due_at limit 1`,
      [this.spec.name],
    );
    const [next] = rows as { ms: number }[];
    await this.signal.sleep(next && Math.min(next.ms, LONGEST_SLEEP_MS));
  }

  stopWaiting(): void {
    this.table.wakers.delete(this.wake);
    this.signal.wake();
  }

  async settle(settled: readonly Settled<string>[]): Promise<void> {
    const { db, name, wakers } = this.table;
    const dispositions = settled.map(({ receipt, disposition }) => ({ receipt, ...disposition }));

    await db.query(
      `with dispositions as (
         select * from json_to_recordset($1::text::json)
           as disposition (receipt bigint, kind text, "delayMs" float8, mark text, reason text)),
       acknowledged as (
         delete from ${name} where position = any (array(select receipt from dispositions where kind = 'ack')))
       update ${name} as message set
         state = case kind when 'dead' then 'dead' else 'ready' end,
         due_at = case kind
           when 'retry' then now() + "delayMs" * interval '1 ms'
           when 'dead' then coalesce(now() + $2::float8 * interval '1 ms', 'infinity')
           else due_at end,
         mark = coalesce(dispositions.mark, message.mark),
         redelivered = kind = 'abandon' or (redelivered and kind <> 'retry'),
         reason = dispositions.reason
       from dispositions where position = receipt and kind <> 'ack'`,
      [JSON.stringify(dispositions), Number.isFinite(this.spec.retentionMs) ? this.spec.retentionMs : null],
    );

    if (dispositions.some(({ kind }) => kind !== 'ack')) for (const wake of wakers) wake();
  }
}

export async function enqueue(table: QueueTable, messages: readonly OutgoingMessage[]): Promise<void> {
  const rows = messages.map((message) => {
    const { id, name, contentType, headers = {} } = message;
    const envelope: Envelope = { id, name, contentType, headers, timestampMs: Date.now() };
    return { queue: queueOf(message), envelope: JSON.stringify(envelope), body: message.body.toString('base64') };
  });

  await table.db.query(
    `insert into ${table.name} (queue, envelope, body)
     select queue, envelope, decode(body, 'base64')
     from json_to_recordset($1::text::json) as sent (queue text, envelope text, body text)`,
    [JSON.stringify(rows)],
  );
  for (const wake of table.wakers) wake();
}

export async function countQueued(table: QueueTable, queue: string, which: Counted): Promise<number> {
  const { rows } = await table.db.query(
    `select count(*) filter (where state = 'ready' and due_at <= now())::int as waiting,
            count(*) filter (where state = 'dead' and due_at > now())::int as dead
     from ${table.name} where queue = $1`,
    [queue],
  );
  return (rows[0] as Record<Counted, number>)[which];
}

export async function dropExpired({ db, name }: QueueTable, queue: string): Promise<void> {
  await db.query(`delete from ${name} where queue = $1 and state = 'dead' and due_at <= now()`, [queue]);
}

/** Makes the table, and takes back whatever an earlier process held. */
export async function prepareQueueTable({ db, name }: QueueTable, quotedSchema: string): Promise<void> {
  await db.query(`create schema if not exists ${quotedSchema}`);
  await db.query(
    `create table if not exists ${name} (
       position bigint generated always as identity primary key,
       queue text not null,
       state text not null default 'ready' check (state in ('ready', 'held', 'dead')),
       due_at timestamptz not null default '-infinity', -- when a ready message may run, or a dead one expires
       envelope text not null, -- JSON, kept as text because jsonb refuses a NUL
       body bytea not null,
       mark text,
       redelivered boolean not null default false,
       reason text
     )`,
  );
  await db.query(`create index if not exists embedded_queue_next on ${name} (queue, state, due_at, position)`);
  await db.query(`update ${name} set state = 'ready', redelivered = true where state = 'held'`);
}
