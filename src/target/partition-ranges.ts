import type { Node } from 'libpg-query';
import pg from 'pg';
import type { Queryable } from '../postgres/connection.js';
import { quoteName } from '../postgres/quote.js';
import { as, each, loadParser } from '../postgres/sql-syntax.js';
import { toDate, toTimestamp } from '../values/time/convert-time.js';
import { MICROS_PER_SECOND } from '../values/time/timestamp.js';
import { unlessValueError } from '../values/value.js';
import { type Column, columnOf, type Table } from './table.js';

/** With fewer partitions than this, one statement for all of them is as quick. */
const LEAST_PARTITIONS = 40;

/** From a value as Postgres reads or prints it, a number that sorts as it does. Undefined for an infinite one. */
type Rank = (text: string) => bigint | undefined;

const whole = (number: number): bigint | undefined => (Number.isFinite(number) ? BigInt(number) : undefined);

const ofTimestamp: Rank = (text) => {
  const { epochSeconds, micros, isFinite: hasRank } = toTimestamp(text, 'UTC');
  return hasRank ? BigInt(epochSeconds) * BigInt(MICROS_PER_SECOND) + BigInt(micros) : undefined;
};

const RANKS: ReadonlyMap<string, Rank> = new Map<string, Rank>([
  ['int2', BigInt],
  ['int4', BigInt],
  ['int8', BigInt],
  ['date', (text) => whole(toDate(text, 'UTC').epochDays)],
  ['timestamp', ofTimestamp],
  ['timestamptz', ofTimestamp],
]);

interface Bound {
  readonly text: string;
  readonly rank: bigint;
}

/**
 * Cuts a table's partition key into ranges, each to have statements of its own. For every row that a shared statement
 * looks up or locks, Postgres does some work for each partition in the plan, even those that it prunes as it runs. A
 * condition with constants keeps all other partitions out of the plan. The ranges cover every value, so they decide
 * only speed, whatever becomes of the partitions.
 */
export class PartitionRanges {
  /** Where each range but the first starts. */
  private readonly cuts: readonly Bound[];

  constructor(
    readonly column: Column,
    private readonly rank: Rank,
    bounds: readonly string[],
  ) {
    const sorted = bounds
      .map((text) => ({ text, rank: this.rankOf(text) }))
      .filter((bound): bound is Bound => bound.rank !== undefined)
      .sort((a, b) => Number(a.rank - b.rank));

    // Fewer ranges cost more for each row, and more ranges cost more statements.
    const size = Math.ceil(Math.sqrt(sorted.length));
    this.cuts = sorted.filter((_, index) => index > 0 && index % size === 0);
  }

  /** The number of the range that holds a value, if that can be told. */
  rangeOf(text: string): number | undefined {
    const rank = this.rankOf(text);
    return rank === undefined ? undefined : this.cuts.findLastIndex((cut) => cut.rank <= rank) + 1;
  }

  /** Holds for a row `t` in the range. Postgres prunes partitions by ALL, and does not let it sway its choice of index. */
  condition(range: number): string {
    const { name, type } = this.column;
    const compare = (operator: string, bound: Bound | undefined): string =>
      bound ? `t.${quoteName(name)} ${operator} all (array[${pg.escapeLiteral(bound.text)}::${type.cast}])` : 'true';

    return `${compare('>=', this.cuts[range - 1])} and ${compare('<', this.cuts[range])}`;
  }

  private rankOf(text: string): bigint | undefined {
    return unlessValueError(() => this.rank(text));
  }
}

const PARTITIONS = `
  select attname as column, array(
    select pg_get_expr(relpartbound, oid) from pg_inherits join pg_class on oid = inhrelid where inhparent = partrelid
  ) as bounds
  from pg_partitioned_table join pg_attribute on attrelid = partrelid and attnum = partattrs[0]
  where partrelid = $1 and partstrat <> 'h'`;

/** Undefined unless the table has many partitions, by ranges or lists of an integer, a date or a timestamp. */
export async function readPartitionRanges(db: Queryable, table: Table): Promise<PartitionRanges | undefined> {
  if (table.partitionKey.length === 0) return undefined;

  const [found] = (await db.query<{ column: string; bounds: string[] }>(PARTITIONS, [table.oid])).rows;
  const column = found && columnOf(table, found.column);
  const rank = column && !column.type.isArray && RANKS.get(column.type.name);
  if (!rank || found.bounds.length < LEAST_PARTITIONS) return undefined;

  const parser = await loadParser();
  const { stmts = [] } = parser.parseSync(
    found.bounds.map((bound) => `create table a partition of b ${bound};`).join(''),
  );
  const firstValues = stmts.flatMap(({ stmt }) => {
    const { lowerdatums, listdatums } = as('CreateStmt', stmt)?.partbound ?? {};
    return constantsOf((lowerdatums ?? listdatums)?.slice(0, 1));
  });
  return new PartitionRanges(column, rank, [...new Set(firstValues)]);
}

/** Leaves out NULL, MINVALUE and MAXVALUE. */
function constantsOf(nodes: readonly Node[] | undefined): string[] {
  return each('A_Const', nodes).flatMap(({ ival, sval }) => (ival ? String(ival.ival ?? 0) : (sval?.sval ?? [])));
}
