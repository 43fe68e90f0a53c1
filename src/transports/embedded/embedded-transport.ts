import { OpenConsumers } from '../open-consumers.js';
import { Outage } from '../outage.js';
import { PullConsumer } from '../pull/pull-consumer.js';
import { queueOf } from '../queue-of.js';
import type { Counted, Transport } from '../transport.js';
import { type Envelope, type QueueTable, type SqlClient, TableQueue } from './table-queue.js';

/** A queue kept in a table, for one process at a time: opening it takes back whatever an earlier one held. */
export async function openEmbeddedTransport(db: SqlClient, quotedSchema: string): Promise<Transport> {
  const table: QueueTable = { db, name: `${quotedSchema}.embedded_queue`, wakers: new Set() };
  const consumers = new OpenConsumers();
  await prepareTable(table, quotedSchema);

  const transport: Transport = {
    kind: 'embedded',

    async declare({ name }) {
      await db.query(`delete from ${table.name} where queue = $1 and state = 'dead' and due_at <= now()`, [name]);
    },

    async consume(queue, options) {
      await transport.declare(queue);
      const outage = new Outage(undefined, queue.name, 'Consuming');
      return consumers.add(new PullConsumer(new TableQueue(table, queue), options, outage).start());
    },

    async publish(messages) {
      const rows = messages.map((message) => {
        const { id, name, contentType, headers = {} } = message;
        const envelope: Envelope = { id, name, contentType, headers, timestampMs: Date.now() };
        return { queue: queueOf(message), envelope: JSON.stringify(envelope), body: message.body.toString('base64') };
      });

      await db.query(
        `insert into ${table.name} (queue, envelope, body)
         select queue, envelope, decode(body, 'base64')
         from json_to_recordset($1::text::json) as sent (queue text, envelope text, body text)`,
        [JSON.stringify(rows)],
      );
      for (const wake of table.wakers) wake();
    },

    async count(queue, which) {
      const { rows } = await db.query(
        `select count(*) filter (where state = 'ready' and due_at <= now())::int as waiting,
                count(*) filter (where state = 'dead' and due_at > now())::int as dead
         from ${table.name} where queue = $1`,
        [queue],
      );
      return (rows[0] as Record<Counted, number>)[which];
    },

    close: () => consumers.closeAll(),
  };
  return transport;
}

async function prepareTable({ db, name }: QueueTable, quotedSchema: string): Promise<void> {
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
