import { centsOf, generate, money, PRODUCT_TABLE, PRODUCTS } from './sample-data.js';
import { TryLater, type Workload } from './workload.js';

interface OrderWithLines {
  readonly orderNo: string;
  readonly lines: readonly { readonly sku: string; readonly quantity: number }[];
}

export const orderLines: Workload<OrderWithLines> = {
  name: 'order-lines',
  broker: 'rabbitmq',
  concurrency: 8,

  schema: `
    ${PRODUCT_TABLE}
    create table orders (id bigserial primary key, order_no text not null unique);
    create table order_lines (
      id bigserial primary key,
      order_id bigint not null references orders,
      product_id integer not null,
      quantity integer not null,
      amount numeric(14, 2) not null
    );`,

  definition: `
source:
  fields:
    orderNo: text
    lines: { list: { fields: { sku: text, quantity: integer } } }
steps:
  - name: addOrder
    insert: orders
    set: { order_no: orderNo }
  - name: everyLine
    forEach: lines
    as: line
    steps:
      - name: lookUpProduct
        seek: products
        match: { sku: line.sku }
        on:
          zero: { endJob: retry }
      - name: addLine
        insert: order_lines
        set:
          order_id: $addOrder.id
          product_id: $lookUpProduct.id
          quantity: line.quantity
          amount: line.quantity * $lookUpProduct.price
`,

  backlog: (count) =>
    generate(count, (pick, number) => {
      const lines = Array.from({ length: pick(20) }, () => ({ sku: `SKU-${pick(PRODUCTS)}`, quantity: pick(9) }));
      return { body: { orderNo: `order${number}`, lines } };
    }),

  async handle(query, { orderNo, lines }) {
    const order = await query('insert into orders (order_no) values ($1) returning id', [orderNo]);

    for (const { sku, quantity } of lines) {
      const product = await query('select id, price * $2 as amount from products where sku = $1', [sku, quantity]);
      if (!product) throw new TryLater('No such product');

      const values = [order?.id, product.id, quantity, product.amount];
      await query('insert into order_lines (order_id, product_id, quantity, amount) values ($1, $2, $3, $4)', values);
    }
  },

  expected: (applied) => [
    {
      query: `select order_no, sku, quantity, amount from orders o
              left join order_lines on order_id = o.id left join products p on p.id = product_id`,
      rows: applied.flatMap(({ body }) =>
        body.lines.map((line) => [body.orderNo, line.sku, line.quantity, money(centsOf(line))]),
      ),
    },
  ],
};
