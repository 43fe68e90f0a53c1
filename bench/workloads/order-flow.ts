import { centsOf, generate, money, PRODUCT_TABLE, PRODUCTS, totals } from './sample-data.js';
import { type Message, type Query, RETRY_DELAY_SECONDS, TryLater, type Workload } from './workload.js';

export interface Order {
  readonly reference: string;
  readonly orderNo: string;
  readonly email: string;
  readonly name: string;
  readonly sku: string;
  readonly quantity: number;
}

/** How many customers, and how many orders, exist before a run. */
const KNOWN = 20_000;

export const EMPTY_ORDER_TABLES = `
  ${PRODUCT_TABLE}
  create table customers (id bigserial primary key, email text not null unique, name text not null);
  create table orders (
    id bigserial primary key,
    order_no text not null unique,
    customer_id bigint not null references customers,
    total numeric(14, 2) not null
  );
  create table ledger (
    id bigserial primary key,
    reference text not null,
    order_id bigint not null,
    product_id integer not null,
    quantity integer not null check (quantity > 0),
    amount numeric(14, 2) not null
  );`;

/** Customers with an order each, whose total is 0. Messages name those with the prefix `known`. */
export function existingOrders(prefix: string, count: number): string {
  return `
    insert into customers (email, name)
      select '${prefix}' || n || '@example.com', 'Customer ' || n from generate_series(1, ${count}) n;
    insert into orders (order_no, customer_id, total) select split_part(email, '@', 1), id, 0 from customers;
    analyze customers, orders;`;
}

export const ORDER_SOURCE = `
retry: { delays: [${RETRY_DELAY_SECONDS}s] }
source:
  fields: { reference: text, orderNo: text, email: text, name: text, sku: text, quantity: integer }`;

const STEPS = `
steps:
  - name: lookUpCustomer
    seek: customers
    match: { email: email }
    on:
      one: { goto: lookUpProduct }
  - name: newCustomer
    insert: customers
    set: { email: email, name: name }
  - name: lookUpProduct
    seek: products
    match: { sku: sku }
    on:
      zero: { endJob: retry }
  - name: updateOrder
    update: orders
    match: { order_no: orderNo }
    set: { total: $target.total + quantity * $lookUpProduct.price }
    on:
      zero: { then: continue }
      one: { goto: addEntry }
  - name: addOrder
    insert: orders
    set:
      order_no: orderNo
      customer_id: COALESCE($lookUpCustomer.id, $newCustomer.id)
      total: quantity * $lookUpProduct.price
  - name: addEntry
    insert: ledger
    set:
      reference: reference
      order_id: COALESCE($updateOrder.id, $addOrder.id)
      product_id: $lookUpProduct.id
      quantity: quantity
      amount: quantity * $lookUpProduct.price
`;

/** A tenth of the messages bring a new customer, and a fifth add to an existing order. */
function backlog(count: number): Message<Order>[] {
  return generate(count, (pick, number) => {
    const tenth = pick(10);
    const customer = tenth === 1 ? `new${number}` : `known${pick(KNOWN)}`;
    const body = {
      reference: `R${number}`,
      orderNo: tenth > 8 ? customer : `order${number}`,
      email: `${customer}@example.com`,
      name: `Customer ${number}`,
      sku: `SKU-${pick(PRODUCTS)}`,
      quantity: pick(9),
    };
    return { body };
  });
}

async function handle(query: Query, { reference, orderNo, email, name, sku, quantity }: Order): Promise<void> {
  const lookUpCustomer = () => query('select id from customers where email = $1', [email]);
  const customer =
    (await lookUpCustomer()) ??
    (await query('insert into customers (email, name) values ($1, $2) on conflict do nothing returning id', [
      email,
      name,
    ])) ??
    (await lookUpCustomer());

  const product = await query('select id, price * $2 as amount from products where sku = $1', [sku, quantity]);
  if (!product) throw new TryLater('No such product');

  const order = await query(
    `insert into orders (order_no, customer_id, total) values ($1, $2, $3)
     on conflict (order_no) do update set total = orders.total + excluded.total returning id`,
    [orderNo, customer?.id, product.amount],
  );
  await query('insert into ledger (reference, order_id, product_id, quantity, amount) values ($1, $2, $3, $4, $5)', [
    reference,
    order?.id,
    product.id,
    quantity,
    product.amount,
  ]);
}

export const orderFlow: Workload<Order> = {
  name: 'order-flow',
  broker: 'rabbitmq',
  schema: EMPTY_ORDER_TABLES + existingOrders('known', KNOWN),
  definition: ORDER_SOURCE + STEPS,
  concurrency: 8,
  backlog,
  handle,

  expected(applied) {
    const orders = applied.map(({ body }) => body);
    const newCustomers = orders.filter(({ email }) => email.startsWith('new'));
    const orderTotals = totals(orders, ({ orderNo, email }) => `${orderNo} ${email}`, centsOf);

    return [
      {
        query: `select email, name from customers where email like 'new%'`,
        rows: newCustomers.map(({ email, name }) => [email, name]),
      },
      {
        query: `select order_no || ' ' || email, total from orders join customers c on c.id = customer_id where total <> 0`,
        rows: orderTotals.map(([key, cents]) => [key, money(cents)]),
      },
      {
        query: `select reference, order_no, sku, quantity, amount from ledger
                left join orders o on o.id = order_id left join products p on p.id = product_id`,
        rows: orders.map((order) => [order.reference, order.orderNo, order.sku, order.quantity, money(centsOf(order))]),
      },
    ];
  },
};
