import type { MessageType } from '../definition/message-type.js';
import { hasUniqueCheck, uniqueKeysOf } from '../engine/row-keys.js';
import type { RowRun } from '../engine/row-run.js';
import type { Queryable } from '../postgres/connection.js';
import { arrayLiteral } from '../postgres/quote.js';
import { suffixed } from './messages/record-key.js';

/**
 * Gathers the `unique` keys of rows that have loaded, for as long as other rows of their job may yet be mended. A message
 * that loads whole at its first attempt leaves none.
 */
export class LoadedKeys {
  private readonly finished = new Map<string, RowRun[]>();
  private readonly wanted = new Set<string>();

  constructor(private readonly type: MessageType) {}

  /** Undefined if the type needs none: it has no such check, or its rows load all together or not at all. */
  static of(type: MessageType): LoadedKeys | undefined {
    return type.commit !== 'message' && hasUniqueCheck(type) ? new LoadedKeys(type) : undefined;
  }

  add(key: string, row: RowRun, ranBefore: boolean): void {
    if (row.finished && !this.finished.get(key)?.push(row)) this.finished.set(key, [row]);
    if (!row.finished || ranBefore || key.endsWith(OF_LOAD)) this.wanted.add(key);
  }

  get isEmpty(): boolean {
    return ![...this.wanted].some((key) => this.finished.has(key));
  }

  async write(db: Queryable): Promise<void> {
    if (this.isEmpty) return;

    const pairs = [...this.wanted].flatMap((key) => {
      const rows = this.finished.get(key) ?? [];
      this.finished.delete(key);
      return rows.flatMap((row) => uniqueKeysOf(this.type, row.input).map(({ text }) => ({ key, text })));
    });

    await db.query(
      `insert into ${db.schema}.loaded_keys select $1, key, array_agg(hashtextextended(text, 0))
       from unnest($2::text[], $3::text[]) as given (key, text) group by key`,
      [this.type.name, arrayLiteral(pairs.map(({ key }) => key)), arrayLiteral(pairs.map(({ text }) => text))],
    );
  }
}

const OF_LOAD = suffixed('', 'load');

/** The places, from 0, of those `unique` keys that a loaded row of the same job has. */
export async function findLoadedKeys(
  db: Queryable,
  type: string,
  asked: readonly { readonly key: string; readonly text: string }[],
): Promise<number[]> {
  if (asked.length === 0) return [];

  const keys = asked.map(({ key }) => key);
  const { rows } = await db.query<{ place: number }>(
    `select distinct place::int from unnest($2::text[], $3::text[]) with ordinality as given (key, text, place)
     join (select key, unnest(hashes) as hash from ${db.schema}.loaded_keys where type = $1 and key = any ($4)) loaded
       on loaded.key = given.key collate "C" and hash = hashtextextended(text, 0)
     order by 1`,
    [type, ...[keys, asked.map(({ text }) => text), [...new Set(keys)]].map(arrayLiteral)],
  );
  return rows.map(({ place }) => place - 1);
}

/** Deletes the keys of the jobs that have no row left to run. */
export async function forgetLoadedKeys(db: Queryable, typeName: string): Promise<void> {
  const has = (table: string, condition = 'true') =>
    `exists (select from ${db.schema}.${table} where type = $1 and key = kept.key and ${condition})`;

  await db.query(
    `delete from ${db.schema}.loaded_keys kept where type = $1 and not ${has('rejections')}
       and not ${has('load_records', "status <> 'complete'")}
       and not ${has('message_records', "status not in ('succeeded', 'discarded')")}`,
    [typeName],
  );
}
