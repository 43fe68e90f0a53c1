import { generate, totals } from './sample-data.js';
import type { Workload } from './workload.js';

export interface Reading {
  readonly id: number;
  readonly day: number;
  readonly address: string;
  readonly amount: number;
}

const METERS = 100_000;
const DAYS = 730;

const COLUMNS = 'id integer not null, day integer not null, address inet not null, total bigint not null default 0';
const ONE_TABLE = `create table meters (${COLUMNS});`;
const PARTITION_PER_DAY = `
  create table meters (${COLUMNS}) partition by range (day);
  do $$ begin
    for day in 0..${DAYS - 1} loop
      execute format('create table meters%s partition of meters for values from (%s) to (%s)', day, day, day + 1);
    end loop;
  end $$;`;

/** Each message adds to one row, which it finds by an index on the key. */
function updateBy(name: string, table: string, key: readonly (keyof Reading)[]): Workload<Reading> {
  return {
    name,
    broker: 'rabbitmq',
    concurrency: 8,

    schema: `${table}
      insert into meters select n, n % ${DAYS}, '10.0.0.0'::inet + n from generate_series(1, ${METERS}) n;
      create ${table === ONE_TABLE || key.includes('day') ? 'unique' : ''} index on meters (${key});
      analyze meters;`,

    definition: `
source:
  fields: { id: integer, day: integer, address: text, amount: integer }
steps:
  - name: addReading
    update: meters
    match: { ${key.map((column) => `${column}: ${column}`).join(', ')} }
    set: { total: $target.total + amount }
`,

    backlog: (count) =>
      generate(count, (pick) => {
        const id = pick(METERS);
        const address = `10.${id >> 16}.${(id >> 8) % 256}.${id % 256}`;
        return { body: { id, day: id % DAYS, address, amount: pick(100) } };
      }),

    async handle(query, reading) {
      const match = key.map((column, index) => `${column} = $${index + 2}`).join(' and ');
      const values = [reading.amount, ...key.map((column) => reading[column])];
      await query(`update meters set total = total + $1 where ${match}`, values);
    },

    expected: (applied) => [
      {
        query: 'select id, total from meters where total <> 0',
        rows: totals(
          applied,
          ({ body }) => String(body.id),
          ({ body }) => body.amount,
        ),
      },
    ],
  };
}

export const plainKey = updateBy('plain-key', ONE_TABLE, ['id', 'day']);
export const inetKey = updateBy('inet-key', ONE_TABLE, ['address']);
export const partitions = updateBy('partitions', PARTITION_PER_DAY, ['id', 'day']);
export const everyPartition = updateBy('every-partition', PARTITION_PER_DAY, ['id']);
