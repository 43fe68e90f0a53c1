import { ORDER_SOURCE, type Order, orderFlow } from './order-flow.js';
import type { Message, Workload } from './workload.js';

export const onBullmq: Workload<Order> = { ...orderFlow, name: 'order-flow-bullmq', broker: 'bullmq' };

export const withTrackedKeys: Workload<Order> = {
  ...orderFlow,
  name: 'tracked-keys',
  definition: `track: { order: orderNo, customer: email }\n${orderFlow.definition}`,
};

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
  connections: 8,
};

/** Postgres waits about 2 ms for each message, as one that is larger than its memory waits for its disk. */
export const onSlowDisk: Workload<Order> = {
  ...orderFlow,
  name: 'slow-disk',
  schema: `${orderFlow.schema}
    create function wait_for_disk() returns boolean language plpgsql
      as $$ begin perform pg_sleep(0.002); return true; end $$;
    alter table ledger add check (wait_for_disk());`,
};

export const orderedOnSlowDisk: Workload<Order> = {
  ...onSlowDisk,
  name: 'slow-disk-ordered',
  definition: `key: orderNo\n${orderFlow.definition}`,
};

/** Records each change of an order in a table that no step reads, by this statement. */
function audited(name: string, statement: string): Workload<Order> {
  return {
    ...orderFlow,
    name,
    schema: `${orderFlow.schema}
      create table order_changes (
        order_id bigint not null, total numeric not null, changed_at timestamptz not null default now());
      create function record_change() returns trigger language plpgsql as $$ begin ${statement}; return null; end $$;
      create trigger record_change after insert or update on orders for each row execute function record_change();`,
    expected: (applied) => [
      ...orderFlow.expected(applied),
      { query: 'select count(*) from order_changes', rows: [[applied.length]] },
      {
        query: `select id from orders left join (select order_id as id, max(total) as last from order_changes group by 1) c
                using (id) where total <> coalesce(last, 0)`,
        rows: [],
      },
    ],
  };
}

const withAudit = audited('triggers', 'insert into order_changes values (new.id, new.total)');

const STAMPS = ['products', 'customers', 'orders', 'ledger'].map(
  (table) => `
    alter table ${table} add updated_at timestamptz;
    create trigger stamp before insert or update on ${table} for each row execute function stamp();`,
);

/** A stamp trigger on each table, an audit trigger, and a self-reference that the type does not use. */
export const withTriggers: Workload<Order> = {
  ...withAudit,
  schema: `${withAudit.schema}
    create function stamp() returns trigger language plpgsql as $$ begin new.updated_at = now(); return new; end $$;
    ${STAMPS.join('')}
    alter table customers add referred_by bigint references customers;`,
  expected: (applied) => [
    ...withAudit.expected(applied),
    {
      query: `select id from customers where email like 'new%' and updated_at is null
              union all select id from orders where total <> 0 and updated_at is null
              union all select id from ledger where updated_at is null`,
      rows: [],
    },
  ],
};

/** Rowgate cannot read what EXECUTE does, so each message has a transaction of its own. */
export const withDynamicTrigger = audited(
  'dynamic-trigger',
  `execute format('insert into %I values ($1, $2)', 'order_changes') using new.id, new.total`,
);

/** As frameworks that defer every foreign key leave a large database: 400 other tables have 20 each. */
export const withDeferredKeys: Workload<Order> = {
  ...orderFlow,
  name: 'deferred-keys',
  schema: `${orderFlow.schema}
    alter table orders alter constraint orders_customer_id_fkey deferrable initially deferred;
    do $$ begin
      for other in 1..400 loop
        execute format('create table other%s (id integer primary key, %s)', other, (
          select string_agg(format('key%s integer references other%s deferrable initially deferred', n, other), ', ')
          from generate_series(1, 20) n));
      end loop;
    end $$;`,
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
