import { keyText } from '../../checks/checker.js';
import { violationOf } from '../../checks/describe.js';
import { scopeOf, violating } from '../../checks/flow-checks.js';
import type { Check } from '../../definition/check.js';
import type { MessageType } from '../../definition/message-type.js';
import type { RowInput, RowRun } from '../../engine/row-run.js';
import type { Scope } from '../../formula/formula.js';
import type { Queryable } from '../../postgres/connection.js';
import { arrayLiteral } from '../../postgres/quote.js';
import { suffixed } from '../../store/messages/record-key.js';
import { ValueError } from '../../values/value.js';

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
    return type.commit !== 'message' && type.checks.some(isUnique) ? new LoadedKeys(type) : undefined;
  }

  add(key: string, row: RowRun, ranBefore: boolean): void {
    if (row.finished && !this.finished.get(key)?.push(row)) this.finished.set(key, [row]);
    if (!row.finished || ranBefore || key.endsWith(OF_LOAD)) this.wanted.add(key);
  }

  get isEmpty(): boolean {
    return ![...this.wanted].some((key) => this.finished.has(key));
  }

  async write(db: Queryable, schema: string): Promise<void> {
    if (this.isEmpty) return;

    const pairs = [...this.wanted].flatMap((key) => {
      const rows = this.finished.get(key) ?? [];
      this.finished.delete(key);
      return rows.flatMap((row) => keysOf(this.type, scopeOf(this.type, row.input)).map(({ text }) => ({ key, text })));
    });

    await db.query(
      `insert into ${schema}.loaded_keys select $1, key, array_agg(hashtextextended(text, 0))
       from unnest($2::text[], $3::text[]) as given (key, text) group by key`,
      [this.type.name, arrayLiteral(pairs.map(({ key }) => key)), arrayLiteral(pairs.map(({ text }) => text))],
    );
  }
}

const OF_LOAD = suffixed('', 'load');

/** Some rows of the job with this key. */
export type RowsOfJob = readonly [key: string, inputs: readonly RowInput[]];

/** Gives the rows back, each with an violation if it shares a `unique` key with a row of its job that has loaded. */
export async function checkAgainstLoaded(
  db: Queryable,
  schema: string,
  type: MessageType,
  jobs: readonly RowsOfJob[],
): Promise<RowInput[][]> {
  const checked = jobs.map(([, inputs]) => [...inputs]);
  if (!type.checks.some(isUnique)) return checked;

  const asked = jobs.flatMap(([key, inputs], job) =>
    inputs.flatMap((input, row) => keysOf(type, scopeOf(type, input)).map((found) => ({ ...found, key, job, row }))),
  );
  if (asked.length === 0) return checked;

  const { rows: taken } = await db.query<{ place: number }>(
    `select distinct place::int from unnest($2::text[], $3::text[]) with ordinality as given (key, text, place)
     join (select key, unnest(hashes) as hash from ${schema}.loaded_keys where type = $1 and key = any ($4)) loaded
       on loaded.key = given.key collate "C" and hash = hashtextextended(text, 0)
     order by 1`,
    [
      type.name,
      ...[asked.map(({ key }) => key), asked.map(({ text }) => text), jobs.map(([key]) => key)].map(arrayLiteral),
    ],
  );

  for (const { place } of taken) {
    const { job, row, check } = asked[place - 1] as (typeof asked)[number];
    const inputs = checked[job] as RowInput[];
    const input = inputs[row] as RowInput;
    inputs[row] = violating(input, violationOf(check, scopeOf(type, input)));
  }
  return checked;
}

/** Deletes the keys of the jobs that have no row left to run. */
export async function forgetLoadedKeys(db: Queryable, schema: string, typeName: string): Promise<void> {
  const has = (table: string, condition = 'true') =>
    `exists (select from ${schema}.${table} where type = $1 and key = kept.key and ${condition})`;

  await db.query(
    `delete from ${schema}.loaded_keys kept where type = $1 and not ${has('rejections')}
       and not ${has('load_records', "status <> 'complete'")}
       and not ${has('message_records', "status not in ('succeeded', 'discarded')")}`,
    [typeName],
  );
}

function isUnique({ kind }: Check): boolean {
  return kind === 'unique';
}

/** A key with a NULL in it, or whose formula fails, equals no other. */
function keysOf({ checks }: MessageType, scope: Scope): { check: Check; text: string }[] {
  return checks.flatMap((check) => {
    try {
      const text = check.kind === 'unique' ? keyText(check.values, scope) : undefined;
      return text === undefined ? [] : { check, text: `${check.name} ${text}` };
    } catch (error) {
      if (error instanceof ValueError) return [];
      throw error;
    }
  });
}
