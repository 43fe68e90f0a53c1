// Runs the example in config/ on a database and a queue in memory, and shows each exit status.
import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { readableLog } from '../src/cli/logs.js';
import { printLines, table } from '../src/cli/output.js';
import { splitJson } from '../src/cli/split-json.js';
import { loadConfig } from '../src/definition/load.js';
import { startSandbox } from '../src/embedded/sandbox.js';
import { selectJson } from '../src/postgres/select-json.js';

const CONFIG_DIR = fileURLToPath(new URL('../config', import.meta.url));
const PATIENCE_MS = 20_000;

printLines(['Starting Postgres (PGlite), a queue and a worker in this process, with the types in config/.']);
const config = await loadConfig(CONFIG_DIR, process.env);
const { admin, db, stop } = await startSandbox({ config, log: readableLog('error'), schema: 'rowgate' });

try {
  await showSuccess();
  await showRetry();
  await showDeadLetter();
  await showDisabledType();
  await showTables();
} finally {
  await stop();
}

async function showSuccess(): Promise<void> {
  say('1. Success. Three products arrive, then an order, sent twice, and its payment.');
  await publishSample('product.updated', 'products.jsonl');
  await until('select from products having count(*) = 3');

  await publishSample('order.placed', 'order.json');
  await publishSample('order.placed', 'order.json');
  await untilStatus('A-1001', 'succeeded');

  await publishSample('payment.received', 'payment.json');
  await until("select from shipments where order_no = 'A-1001'");
  await show('select order_no, total::text, paid::text from orders');
}

async function showRetry(): Promise<void> {
  say('2. Retry. An order overtakes its product, and succeeds once the product is there.');
  await publish('order.placed', order('A-1002', [{ sku: 'GRINDER' }, { sku: 'BEANS-1KG' }]));
  await untilStatus('A-1002', 'retrying');
  await show("select message_id, attempt, step, message from rowgate.errors where message_id = 'A-1002'");

  await publish('product.updated', {
    sku: 'GRINDER',
    name: 'Hand grinder',
    price: 89.5,
    changedAt: '2026-11-03 10:00',
  });
  await untilStatus('A-1002', 'succeeded');
  await show("select message_id, status, attempts from rowgate.messages where message_id = 'A-1002'");
}

async function showDeadLetter(): Promise<void> {
  say('3. Dead letter. The second line of an order breaks a constraint, so none of the order is kept.');
  await publish('order.placed', order('A-1003', [{ sku: 'KETTLE' }, { sku: 'FILTER-100', quantity: -2 }]));
  await untilStatus('A-1003', 'dead');
  await show('select message_id, step, reason from rowgate.dead_letters');
}

async function showDisabledType(): Promise<void> {
  say('4. Disabled type. A payment in a currency with no exchange rate stops all payments, and none is lost.');
  await publish('payment.received', { reference: 'PAY-2', orderNo: 'A-1002', amount: 100, currency: 'GBP' });
  await until('select from rowgate.message_types where not enabled');
  await show('select type, enabled, reason from rowgate.message_types where not enabled');

  say('   The shop adds the rate and enables the type.');
  await db.query("insert into exchange_rates values ('GBP', 1.144)");
  await admin('enable', { type: 'payment.received' });
  await until("select from shipments where order_no = 'A-1002'");
  await show('select reference, amount::text, currency, euros::text from payments order by reference');
}

async function showTables(): Promise<void> {
  say('The result.');
  await show(`select order_no, email, total::text, paid::text, requested_on as shipment
    from orders join customers on customers.id = customer_id left join shipments using (order_no) order by order_no`);
  await show(`select order_no, position, sku, quantity, amount::text
    from order_lines join orders on orders.id = order_id order by order_no, position`);
  await show('select type, status, count(*) as messages from rowgate.messages group by type, status order by 1, 2');
}

function order(orderNo: string, lines: object[]): object {
  return { orderNo, placedAt: '2026-11-03 09:30', customer: { email: 'kitchen@studio.example' }, lines };
}

async function publish(type: string, body: object): Promise<void> {
  await admin('publish', { type, messages: [{ body: JSON.stringify(body) }] });
}

async function publishSample(type: string, file: string): Promise<void> {
  for await (const bodies of splitJson(createReadStream(join(CONFIG_DIR, 'samples', file)), file)) {
    await admin('publish', { type, messages: bodies.map((body) => ({ body })) });
  }
}

function untilStatus(id: string, status: string): Promise<void> {
  return until('select from rowgate.messages where message_id = $1 and status = $2', [id, status]);
}

async function until(query: string, values: string[] = []): Promise<void> {
  const deadline = performance.now() + PATIENCE_MS;

  while ((await db.query(query, values)).rowCount === 0) {
    if (performance.now() > deadline) throw new Error(`No row came of: ${query} ${values.join(', ')}`);
    await sleep(25);
  }
}

function say(text: string): void {
  printLines(['', text]);
}

async function show(query: string): Promise<void> {
  const rows = await selectJson<object>(db, query);
  const header = Object.keys(rows[0] ?? {}).map((name) => name.toUpperCase());
  printLines(['', ...table(header, rows.map(Object.values)).map((line) => `   ${line}`)]);
}
