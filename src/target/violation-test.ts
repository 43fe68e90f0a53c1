import type { Queryable } from '../postgres/connection.js';
import { quoteName } from '../postgres/quote.js';
import type { Table } from './table.js';

/** What it takes to break a constraint. */
export interface ViolationTest {
  readonly columns: readonly string[];
  /** Holds for a row `t` of those columns that breaks it. */
  readonly condition: string;
}

/** SQL that formats each column of the constraint `k` with the column that it refers to, and joins the results. */
export const pairs = (format: string, separator: string): string => `(
  select string_agg(format('${format}', child.attname, parent.attname), '${separator}')
  from unnest(k.conkey, k.confkey) as pair (child_number, parent_number)
  join pg_attribute child on child.attrelid = k.conrelid and child.attnum = child_number
  left join pg_attribute parent on parent.attrelid = k.confrelid and parent.attnum = parent_number)`;

/** A check of the whole row has the column 0. */
const VIOLATION_TEST = `
  select array(select attname::text from pg_attribute where attrelid = conrelid and attnum = any (conkey)) as columns,
    case contype
      when 'c' then format('not (%s)', pg_get_expr(conbin, conrelid))
      when 'f' then format('%s and not exists (select from %s r where %s)',
        ${pairs('t.%1$I is not null', ' and ')}, confrelid::regclass, ${pairs('r.%2$I = t.%1$I', ' and ')})
      else format('exists (select from %s r where %s)', conrelid::regclass, ${pairs('r.%1$I = t.%1$I', ' and ')})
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
