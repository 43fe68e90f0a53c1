import { ORDER_SOURCE, type Order, orderFlow } from './order-flow.js';
import type { Message, Workload } from './workload.js';

export const onBullmq: Workload<Order> = { ...orderFlow, name: 'order-flow-bullmq', broker: 'bullmq' };

/** The last statement of the flow breaks a check constraint, so the writes before it must be undone. */
export const withFailures: Workload<Order> = {
  ...orderFlow,
  name: 'failures',
  backlog: spoilEvery(100, 'dead', { quantity: -1 }),
};

/** The value that breaks the constraint comes from a lookup, so the message alone does not tell which rows will fail. */
export const withLateFailures: Workload<Order> = {
  ...orderFlow,
  name: 'late-failures',
  schema: `${orderFlow.schema} alter table ledger add check (amount < 1000000);`,
  backlog: spoilEvery(100, 'dead', { quantity: 1_000_000 }),
};

export const withRetries: Workload<Order> = {
  ...orderFlow,
  name: 'retries',
  backlog: spoilEvery(20, 'retry', { sku: 'SKU-unknown' }),
};

export const commitPerStep: Workload<Order> = {
  ...orderFlow,
  name: 'commit-step',
  definition: `commit: step\n${orderFlow.definition}`,
  commitsEachStatement: true,
  concurrency: 16,
};

export const overSlowLink: Workload<Order> = {
  ...orderFlow,
  name: 'slow-link',
  roundTripMs: 1,
  concurrency: 8,
  equalConnections: true,
};

export const withTrigger: Workload<Order> = {
  ...orderFlow,
  name: 'trigger',
  schema: `${orderFlow.schema}
    create table order_changes (order_id bigint not null, total numeric not null);
    create function record_change() returns trigger language plpgsql as $$
      begin insert into order_changes values (new.id, new.total); return null; end $$;
    create trigger record_change after insert or update on orders for each row execute function record_change();`,
  expected: (applied) => [
    ...orderFlow.expected(applied),
    { query: 'select count(*) from order_changes', rows: [[applied.length]] },
  ],
};

/** The hand-written worker's own statements. */
export const asSqlSteps: Workload<Order> = {
  ...orderFlow,
  name: 'sql-steps',
  definition: `${ORDER_SOURCE}
steps:
  - name: lookUpCustomer
    sql: select id from customers where email = :email
    params: { email: email }
    on:
      one: { goto: lookUpProduct }
  - name: newCustomer
    sql: >-
      insert into customers (email, name) values (:email, :name)
      on conflict (email) do update set email = excluded.email returning id
    params: { email: email, name: name }
  - name: lookUpProduct
    sql: select id, price * :quantity as amount from products where sku = :sku
    params: { sku: sku, quantity: quantity }
    on:
      zero: { endJob: retry }
  - name: saveOrder
    sql: >-
      insert into orders (order_no, customer_id, total) values (:orderNo, :customer, :amount)
      on conflict (order_no) do update set total = orders.total + excluded.total returning id
    params:
      orderNo: orderNo
      customer: COALESCE($lookUpCustomer.id, $newCustomer.id)
      amount: $lookUpProduct.amount
  - name: addEntry
    sql: >-
      insert into ledger (reference, order_id, product_id, quantity, amount)
      values (:reference, :orderId, :product, :quantity, :amount)
    params:
      reference: reference
      orderId: $saveOrder.id
      product: $lookUpProduct.id
      quantity: quantity
      amount: $lookUpProduct.amount
`,
};

function spoilEvery(interval: number, fate: Message['fate'], change: Partial<Order>): Workload<Order>['backlog'] {
  return (count) =>
    orderFlow
      .backlog(count)
      .map((message, index) =>
        index % interval === interval / 2 ? { id: message.id, body: { ...message.body, ...change }, fate } : message,
      );
}
