// The practical limit: the order flow and nothing else, in set-based SQL, exactly once and durable. It has no retries and
// no dead letters. A batch that fails ends the process, and its messages go back to the queue.
import { once } from 'node:events';
import { type ConsumeMessage, connect } from 'amqplib';
import pg from 'pg';
import type { Order } from '../workloads/order-flow.js';
import { readSettings } from './settings.js';

const BATCH_SIZE = 1000;

// Every statement writes in the order of its key, so that two batches cannot deadlock.
const RECORD_IDS = `
  insert into handled_messages (id) select id from unnest($1::text[]) id order by id collate "C"
  on conflict do nothing returning id`;

const ADD_CUSTOMERS = `
  insert into customers (email, name)
  select email, name from unnest($1::text[], $2::text[]) m (email, name)
  where (select id from customers c where c.email = m.email) is null order by email collate "C"
  on conflict do nothing`;

const ADD_ORDERS = `
  with priced as (
    select reference, order_no collate "C", email, quantity, p.id as product_id, p.price * quantity as amount
    from unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::int[]) m (reference, order_no, email, sku, quantity)
    left join products p using (sku)
  ), saved as (
    insert into orders (order_no, customer_id, total)
    select order_no, (select id from customers c where c.email = summed.email), amount
    from (select order_no, min(email) as email, sum(amount) as amount from priced group by 1 order by 1) summed
    on conflict (order_no) do update set total = orders.total + excluded.total returning id, order_no
  )
  insert into ledger (reference, order_id, product_id, quantity, amount)
  select reference, saved.id, product_id, quantity, amount from priced join saved using (order_no)`;

const settings = readSettings();
const pool = new pg.Pool({ connectionString: settings.databaseUrl, max: settings.concurrency });
const connection = await connect(settings.brokerUrl, { noDelay: true });
const channel = await connection.createChannel();

async function apply(batch: readonly ConsumeMessage[]): Promise<void> {
  const bodies = new Map(batch.map(({ properties, content }) => [properties.messageId as string, content]));
  const client = await pool.connect();
  await client.query('begin');

  const { rows } = await client.query({ name: 'ids', text: RECORD_IDS, values: [[...bodies.keys()]] });
  const orders: Order[] = rows.map(({ id }) => JSON.parse(String(bodies.get(id))));
  const columns = (...names: (keyof Order)[]) => names.map((name) => orders.map((order) => order[name]));

  await client.query({ name: 'customers', text: ADD_CUSTOMERS, values: columns('email', 'name') });
  const values = columns('reference', 'orderNo', 'email', 'sku', 'quantity');
  await client.query({ name: 'orders', text: ADD_ORDERS, values });

  await client.query('commit');
  client.release();
}

const waiting: ConsumeMessage[] = [];
let running = 0;
let acknowledged = Promise.resolve();

/** A batch that is not full starts only when no other is running. */
function startBatches(): void {
  while (running < settings.concurrency && waiting.length >= (running === 0 ? 1 : BATCH_SIZE)) {
    const batch = waiting.splice(0, BATCH_SIZE);
    running++;
    const applied = apply(batch).then(() => {
      running--;
      startBatches();
    });
    // One acknowledgement covers all earlier deliveries, so it waits for the batches before its own.
    acknowledged = Promise.all([acknowledged, applied]).then(() => channel.ack(batch.at(-1) as ConsumeMessage, true));
  }
}

await channel.prefetch(BATCH_SIZE * (settings.concurrency + 2));
const { consumerTag } = await channel.consume(settings.queue, (message) => {
  if (!message) throw new Error('The broker cancelled the consumer.');
  waiting.push(message);
  startBatches();
});

await once(process, 'SIGTERM');
await channel.cancel(consumerTag);
do await acknowledged;
while (running > 0);
await channel.close();
await Promise.all([connection.close(), pool.end()]);
