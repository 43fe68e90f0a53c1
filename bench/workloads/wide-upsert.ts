import { generate, money, type Pick } from './sample-data.js';
import type { Workload } from './workload.js';

type Item = Record<string, string | number | boolean>;

/** Each name is both a field's type and a column's. */
const SAMPLES = {
  text: (pick: Pick) => `Some words about item ${pick(1_000_000)}`,
  integer: (pick: Pick) => pick(1_000_000),
  decimal: (pick: Pick) => Number(money(pick(1_000_000))),
  date: (pick: Pick) => `2027-0${pick(9)}-1${pick(9)}`,
  boolean: (pick: Pick) => pick(2) === 1,
};
const COUNTS = { text: 8, integer: 4, decimal: 3, date: 2, boolean: 2 };

const DETAILS = Object.entries(COUNTS).flatMap(([type, count]) =>
  Array.from({ length: count }, (_, index) => ({ name: `${type}_${index + 1}`, type: type as keyof typeof SAMPLES })),
);
const NAMES = ['code', ...DETAILS.map(({ name }) => name)];
const EXISTING = 20_000;

const eachDetail = (write: (detail: (typeof DETAILS)[number]) => string) => DETAILS.map(write).join(', ');

const UPSERT = `
  insert into items (${NAMES}) values (${NAMES.map((_, index) => `$${index + 1}`)})
  on conflict (code) do update set ${eachDetail(({ name }) => `${name} = excluded.${name}`)}`;

/** Every second message replaces an existing row, for as long as there are any. */
export const wideUpsert: Workload<Item> = {
  name: 'upsert',
  broker: 'rabbitmq',
  concurrency: 8,

  schema: `
    create table items (code text primary key, ${eachDetail(({ name, type }) => `${name} ${type}`)});
    insert into items (code) select 'item' || n * 2 from generate_series(1, ${EXISTING}) n;
    analyze items;`,

  definition: `
source:
  fields: { code: text, ${eachDetail(({ name, type }) => `${name}: ${type}`)} }
steps:
  - name: saveItem
    upsert: items
    match: { code: code }
    set: { ${eachDetail(({ name }) => `${name}: ${name}`)} }
`,

  backlog: (count) =>
    generate(count, (pick, number) => {
      const details = DETAILS.map(({ name, type }) => [name, SAMPLES[type](pick)]);
      return { body: { code: `item${number}`, ...Object.fromEntries(details) } };
    }),

  handle: async (query, item) => void (await query(UPSERT, valuesOf(item))),

  expected: (applied) => [
    {
      query: `select ${NAMES.map((name) => `${name}::text`)} from items where text_1 is not null`,
      rows: applied.map(({ body }) => valuesOf(body)),
    },
  ],
};

function valuesOf(item: Item): unknown[] {
  return NAMES.map((name) => item[name]);
}
