import { expect } from 'vitest';
import { until } from '../support/wait.js';

export const times = (count: number, bodyOf: (n: number) => unknown) =>
  Array.from({ length: count }, (_, index) => bodyOf(index + 1));

/** SQL for a row trigger and its function, both called `name`. */
export function trigger(name: string, when: string, table: string, body: string): string {
  return `create or replace function ${name}() returns trigger language plpgsql as $$ begin ${body}; return new; end $$;
    create or replace trigger ${name} ${when} on ${table} for each row execute function ${name}();`;
}

/** How often each value occurs. */
export function tally(values: readonly string[]): Record<string, number> {
  const counts = {};
  for (const value of values) counts[value] = (counts[value] ?? 0) + 1;
  return counts;
}

/** Until this many sessions of the database wait for a lock. */
export async function untilBlocked(sql, count = 1): Promise<void> {
  const waiting = `select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
  await until('a session waits for a lock', async () => (await sql(waiting)).rowCount >= count);
}

/** Each row's time is later than that of the row before it. */
export async function expectRising(rows, table: string, order: string, count: number): Promise<void> {
  const later = `select coalesce(at > lag(at) over (order by ${order}), true) as is_later from ${table}`;
  expect(await rows(`select count(*), bool_and(is_later) from (${later}) t`)).toEqual([`${count}|t`]);
}
