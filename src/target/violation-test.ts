import type { Queryable } from '../postgres/connection.js';
import { quoteName } from '../postgres/quote.js';
import type { Table } from './table.js';

/** What it takes to break a constraint. */
export interface ViolationTest {
  readonly columns: readonly string[];
  /** Holds for a row `t` of those columns that breaks it. */
  readonly condition: string;
}

/** The COLLATE clause of the attribute `other`. Of two collations Postgres takes neither, except in a foreign key. */
export const COLLATE = `case when other.attcollation = 0 then '' else ' collate ' || other.attcollation::regcollation end`;

/** Within a query of the constraint `k`: formats each column with the one that it refers to and that one's COLLATE. */
export const eachKeyColumn = (format: string, separator: string): string => `(
  select string_agg(format('${format}', own.attname, other.attname, ${COLLATE}), '${separator}')
  from unnest(k.conkey, k.confkey) as pair (own_number, other_number)
  join pg_attribute own on own.attrelid = k.conrelid and own.attnum = own_number
  left join pg_attribute other on other.attrelid = k.confrelid and other.attnum = other_number)`;

/** Within a query of a foreign key `k`: the condition that the row `child` refers to the row `parent`. */
export const keysMatch = (child: string, parent: string): string =>
  eachKeyColumn(`${parent}.%2$I = ${child}.%1$I%3$s`, ' and ');

/** A check of the whole row has the column 0. */
const VIOLATION_TEST = `
  select array(select attname::text from pg_attribute where attrelid = conrelid and attnum = any (conkey)) as columns,
    case contype
      when 'c' then format('not (%s)', pg_get_expr(conbin, conrelid))
      when 'f' then format('%s and not exists (select from %s r where %s)',
        ${eachKeyColumn('t.%1$I is not null', ' and ')}, confrelid::regclass, ${eachKeyColumn('r.%2$I = t.%1$I', ' and ')})
      else format('exists (select from %s r where %s)', conrelid::regclass, ${eachKeyColumn('r.%1$I = t.%1$I', ' and ')})
    end as condition
  from pg_constraint k where conrelid = $1 and conname = $2 and contype in ('c', 'f', 'p', 'u') and 0 < all (conkey)`;

/** Undefined unless some columns of a row tell it, with what the tables hold now. A `notNull` is named by its column. */
export async function readViolationTest(
  db: Queryable,
  table: Table,
  { name, kind }: { readonly name: string; readonly kind: string },
): Promise<ViolationTest | undefined> {
  if (kind === 'notNull') return { columns: [name], condition: `t.${quoteName(name)} is null` };
  return (await db.query<ViolationTest>(VIOLATION_TEST, [table.oid, name])).rows[0];
}
