import type { Queryable } from '../connection.js';

/** A kind of statement on a table, whose name is in lower case and without its schema. */
export interface Write {
  readonly verb: string;
  readonly table: string;
}

/**
 * A trigger for the statement fires with no row, and one that comes before a row or instead of it can keep the row from
 * being counted. Most of those before an update only set a column, so there it takes a RETURN NULL.
 */
const UNCOUNTED = `
  select distinct verb, lower(relname) as table
  from pg_class c, (values ('insert', 4, '3'), ('delete', 8, '4'), ('update', 16, '2'), ('merge', 28, ''))
    as event (verb, trigger_bits, rule_type)
  where lower(relname) = any ($1) and (
    exists (select from pg_rewrite where ev_class = c.oid and ev_type::text = rule_type)
    or exists (
      select from pg_trigger join pg_proc p on p.oid = tgfoid
      where not tgisinternal and tgtype & trigger_bits > 0
        and (tgrelid = c.oid or c.oid in (select relid from pg_partition_ancestors(tgrelid)))
        and (tgtype & 1 = 0 or tgtype & 66 > 0 and (verb <> 'update' or prosrc ~* 'return\\s+null'))))
  order by 1, 2`;

/** The statements on these tables that may change something through a trigger or a rule, and yet count no row. */
export async function readUncountedWrites(db: Queryable, tables: readonly string[]): Promise<Write[]> {
  return tables.length === 0 ? [] : (await db.query<Write>(UNCOUNTED, [tables])).rows;
}
