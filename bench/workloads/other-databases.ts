import { EMPTY_ORDER_TABLES, ORDER_SOURCE, type Order, orderFlow } from './order-flow.js';
import { centsOf, generate, money, PRODUCT_TABLE, PRODUCTS } from './sample-data.js';
import { type Query, TryLater, type Workload } from './workload.js';

const TENANTS = 300;
const CUSTOMERS = 20_000;
const ROLE = 'rowgate_bench_tenant';

interface TenantOrder extends Order {
  readonly tenant: number;
}

/** The customer is looked up in a second database, and never added. */
export const remoteCustomer: Workload<Order> = {
  ...orderFlow,
  name: 'remote-customer',
  schema: `${EMPTY_ORDER_TABLES} drop table customers cascade;`,
  remoteSchema: `create table customers (id bigint primary key, email text not null unique);
    insert into customers select n, 'known' || n || '@example.com' from generate_series(1, ${CUSTOMERS}) n; analyze`,
  definition: orderFlow.definition
    .replace(/ {4}on:\n {6}one: \{ goto: lookUpProduct \}\n.*?(?= {2}- name: lookUpProduct)/s, '    connection: crm\n')
    .replace('COALESCE($lookUpCustomer.id, $newCustomer.id)', '$lookUpCustomer.id'),
  backlog: (count) =>
    orderFlow.backlog(count).map((message, index) => {
      const email = message.body.email.replace(/^new\d+/, `known${(index % CUSTOMERS) + 1}`);
      return { ...message, body: { ...message.body, email } };
    }),

  async handle(query, order, queryRemote) {
    const customer = await queryRemote('select id from customers where email = $1', [order.email]);
    await save(query, order, customer?.id, '', 'order_no');
  },

  expected: (applied) => [
    {
      query: `select reference, 'known' || customer_id || '@example.com', amount from ledger join orders o on o.id = order_id`,
      rows: applied.map(({ body }) => [body.reference, body.email, money(centsOf(body))]),
    },
  ],
};

async function save(query: Query, order: Order, customerId: unknown, schema: string, key: string): Promise<void> {
  const { reference, orderNo, sku, quantity } = order;
  const product = await query('select id, price * $2 as amount from products where sku = $1', [sku, quantity]);
  if (!product) throw new TryLater('No such product');

  const saved = await query(
    `insert into ${schema}orders (order_no, customer_id, total) values ($1, $2, $3)
     on conflict (${key}) do update set total = orders.total + excluded.total returning id`,
    [orderNo, customerId, product.amount],
  );
  await query(
    `insert into ${schema}ledger (reference, order_id, product_id, quantity, amount) values ($1, $2, $3, $4, $5)`,
    [reference, saved?.id, product.id, quantity, product.amount],
  );
}

const TENANT_FLOW = orderFlow.definition
  .replace(ORDER_SOURCE, ORDER_SOURCE.replace('fields: {', 'fields: { tenant: integer,'))
  .replace('seek: products', 'seek: public.products');

/** Each message is for a random tenant, which has twenty customers. */
function tenantBacklog(count: number) {
  return generate(count, (pick, number) => {
    const [tenant, customer] = [pick(TENANTS), pick(20)];
    const body = {
      tenant,
      reference: `R${number}`,
      orderNo: pick(5) === 1 ? `standing${customer}` : `order${number}`,
      email: `customer${customer}@example.com`,
      name: `Customer ${customer}`,
      sku: `SKU-${pick(PRODUCTS)}`,
      quantity: pick(9),
    };
    return { body };
  });
}

async function saveAsTenant(query: Query, order: TenantOrder, schema: string, key: string): Promise<void> {
  const lookUp = () => query(`select id from ${schema}customers where email = $1`, [order.email]);
  const add = `insert into ${schema}customers (email, name) values ($1, $2) on conflict do nothing returning id`;
  const customer = (await lookUp()) ?? (await query(add, [order.email, order.name])) ?? (await lookUp());
  await save(query, order, customer?.id, schema, key);
}

const tenantTables = EMPTY_ORDER_TABLES.replace(PRODUCT_TABLE, '');
const eachTenant = (sql: (n: number) => string) => Array.from({ length: TENANTS }, (_, index) => sql(index + 1));

const entriesOf = (query: string): Workload<TenantOrder>['expected'] => {
  return (applied) => [{ query, rows: applied.map(({ body }) => [body.tenant, body.reference, money(centsOf(body))]) }];
};

export const tenantSchemas: Workload<TenantOrder> = {
  ...orderFlow,
  name: 'tenant-schemas',
  // Postgres has no room for the locks of all these in one transaction.
  schema: PRODUCT_TABLE,
  laterSchema: eachTenant((n) => `create schema tenant_${n}; set local search_path = tenant_${n}; ${tenantTables}`),
  definition: `schema: tenant_{tenant}${TENANT_FLOW}`,
  backlog: tenantBacklog,
  handle: (query, order) => saveAsTenant(query, order, `tenant_${order.tenant}.`, 'order_no'),
  expected: entriesOf(eachTenant((n) => `select ${n}, reference, amount from tenant_${n}.ledger`).join(' union all ')),
};

const secured = (table: string): string => `
  alter table ${table} add tenant integer not null default current_setting('app.tenant')::integer,
    enable row level security;
  create policy own_rows on ${table} using (tenant = current_setting('app.tenant')::integer);`;

export const tenantSettings: Workload<TenantOrder> = {
  ...orderFlow,
  name: 'tenant-settings',
  schema: `${EMPTY_ORDER_TABLES} set local app.tenant = 0; ${['customers', 'orders', 'ledger'].map(secured).join('')}
    alter table customers drop constraint customers_email_key, add unique (tenant, email);
    alter table orders drop constraint orders_order_no_key, add unique (tenant, order_no);
    do $$ begin create role ${ROLE} in role pg_read_all_data, pg_write_all_data;
      exception when duplicate_object then end $$;`,
  role: ROLE,
  definition: `settings: { app.tenant: tenant }${TENANT_FLOW}`,
  backlog: tenantBacklog,

  async handle(query, order) {
    await query(`select set_config('app.tenant', $1, true)`, [order.tenant]);
    await saveAsTenant(query, order, '', 'tenant, order_no');
  },

  expected: entriesOf('select tenant, reference, amount from ledger'),
};
