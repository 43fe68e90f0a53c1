import { generate, totals } from './sample-data.js';
import type { Workload } from './workload.js';

interface Hit {
  readonly reference: string;
  readonly counter: string;
  readonly amount: number;
}

const COUNTERS = 100;

export const hotCounters: Workload<Hit> = {
  name: 'hot-rows',
  broker: 'rabbitmq',
  concurrency: 8,

  schema: `
    create table counters (id serial primary key, name text not null unique, total bigint not null default 0);
    insert into counters (name) select 'counter' || n from generate_series(1, ${COUNTERS}) n;
    analyze counters;
    create table hits (id bigserial primary key, reference text not null, counter_id integer not null, amount integer);`,

  definition: `
source:
  fields: { reference: text, counter: text, amount: integer }
steps:
  - name: addToCounter
    update: counters
    match: { name: counter }
    set: { total: $target.total + amount }
  - name: addHit
    insert: hits
    set: { reference: reference, counter_id: $addToCounter.id, amount: amount }
`,

  backlog: (count) =>
    generate(count, (pick, number) => {
      // Squaring an even spread gives the hottest row a tenth of the messages, and the ten hottest a third.
      const rank = Math.ceil(COUNTERS * (pick(10_000) / 10_000) ** 2);
      return { body: { reference: `R${number}`, counter: `counter${rank}`, amount: pick(100) } };
    }),

  async handle(query, { reference, counter, amount }) {
    const row = await query('update counters set total = total + $2 where name = $1 returning id', [counter, amount]);
    await query('insert into hits (reference, counter_id, amount) values ($1, $2, $3)', [reference, row?.id, amount]);
  },

  expected: (applied) => [
    {
      query: 'select name, total from counters where total <> 0',
      rows: totals(
        applied,
        ({ body }) => body.counter,
        ({ body }) => body.amount,
      ),
    },
    {
      query: 'select reference, name, amount from hits left join counters c on c.id = counter_id',
      rows: applied.map(({ body }) => [body.reference, body.counter, body.amount]),
    },
  ],
};
