import { randomUUID } from 'node:crypto';
import type { Database } from '../postgres/database.js';
import { arrayLiteral } from '../postgres/quote.js';

/** A message that comes back to the process which began it has not killed that process, and is not counted again. */
const THIS_PROCESS = randomUUID();

/** The table `starts`, for one type: committed marks that outlive a worker which dies while it runs a message. */
export class Starts {
  constructor(
    private readonly db: Database,
    private readonly type: string,
  ) {}

  /** Counts a start of each message whose count is below `below`. Gives the counts that were not, as they stand. */
  async countBelow(keys: readonly string[], below: number): Promise<Map<string, number>> {
    const { rows } = await this.db.query<{ key: string; count: number }>(
      `with counted as (${this.counting(`s.count < ${below}`)})
       select key, count from ${this.db.schema}.starts where type = $1 and key = any ($2) and count >= ${below}`,
      [this.type, arrayLiteral(keys), THIS_PROCESS],
    );
    return new Map(rows.map(({ key, count }) => [key, count]));
  }

  /** Counts a start of one message, and gives its count. */
  async count(key: string): Promise<number> {
    const values = [this.type, arrayLiteral([key]), THIS_PROCESS];
    const { rows } = await this.db.query<{ count: number }>(`${this.counting('true')} returning count`, values);
    return rows[0]?.count ?? 0;
  }

  async forget(keys: readonly string[]): Promise<void> {
    if (keys.length === 0) return;

    await this.db.query(
      `delete from ${this.db.schema}.starts where type = $1 and key = any (array(
         select key from ${this.db.schema}.starts where type = $1 and key = any ($2) for update skip locked))`,
      [this.type, arrayLiteral(keys)],
    );
  }

  private counting(condition: string): string {
    return `insert into ${this.db.schema}.starts as s (type, key, count, worker)
      select distinct $1::text, key, 1, $3::uuid from unnest($2::text[]) key order by key
      on conflict (type, key) do update
      set count = s.count + (s.worker <> $3)::int, worker = $3, started_at = now() where ${condition}`;
  }
}

/** Deletes the marks of messages that a worker settled just before it died. */
export async function expireStartCounts(db: Database): Promise<void> {
  await db.query(`delete from ${db.schema}.starts where started_at < now() - interval '7 days'`);
}
