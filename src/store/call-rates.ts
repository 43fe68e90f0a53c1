import type { SharedRates } from '../connections/limiter.js';
import type { Database } from '../postgres/database.js';
import { NO_FLUSH } from './lease.js';

/** Undefined for the embedded database, which has one worker, and no connection to spare. */
export function sharedRatesIn({ root: db }: Database): SharedRates | undefined {
  if (db.isSingle) return undefined;

  const span = "$2::float8 * interval '1 ms'";
  const change = (nextAt: string): string =>
    `insert into ${db.schema}.call_rates as r select $1, now() + ${span} where ${NO_FLUSH}
     on conflict (name) do update set next_at = ${nextAt}
     returning extract(epoch from next_at - clock_timestamp())::float8 * 1000 - $2 as "waitMs"`;

  return {
    async reserve(name, ms) {
      const { rows } = await db.query<{ waitMs: number }>(change(`greatest(r.next_at, now()) + ${span}`), [name, ms]);
      return rows[0]?.waitMs ?? 0;
    },
    async pause(name, ms) {
      await db.query(change('greatest(r.next_at, excluded.next_at)'), [name, ms]);
    },
  };
}
