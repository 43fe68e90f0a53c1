import { UsageError } from '../errors/usage-error.js';
import type { Queryable } from '../postgres/connection.js';
import type { Database } from '../postgres/database.js';
import { quoteTable } from '../postgres/quote.js';
import { unknownName } from '../values/nearest.js';
import { readingCatalog } from './settings.js';
import type { DataType, Table } from './table.js';

/** Each type that is no table's row, with domains resolved, by oid. */
const DATA_TYPES = `
  resolved (oid, base) as (
    select oid, oid from pg_type where typtype <> 'd' and oid in (select oid from wanted_types)
    union all
    select chain.oid, chain.base from (
      with recursive down (oid, base) as (
        select oid, typbasetype from pg_type where typtype = 'd' and oid in (select oid from wanted_types)
        union all
        select down.oid, t.typbasetype from down join pg_type t on t.oid = down.base and t.typtype = 'd'
      ) select down.* from down join pg_type t on t.oid = down.base and t.typtype <> 'd'
    ) chain
  ),
  data_types as (
    select resolved.oid, json_build_object(
      'name', coalesce(element_base.typname, element.typname, t.typname),
      'category', coalesce(element.typcategory, t.typcategory),
      'isArray', element.oid is not null,
      'cast', format('%s.%I', t.typnamespace::regnamespace, t.typname)
    ) as type
    from resolved
    join pg_type t on t.oid = resolved.base
    left join pg_type element on element.oid = t.typelem and t.typcategory = 'A'
    left join pg_type element_base on element_base.oid = element.typbasetype
  )`;

const columnNames = (table: string, numbers: string): string => `
  array(
    select (select attname from pg_attribute where attrelid = ${table} and attnum = number)
    from unnest(${numbers}) with ordinality as key (number, place) order by place)`;

const COLUMNS = `
  select json_build_object(
    'name', a.attname, 'type', data_types.type, 'generated', a.attgenerated <> '',
    'notNull', a.attnotnull, 'hasDefault', a.atthasdef,
    'takesOwnTime', a.atttypid in ('timestamptz'::regtype, 'timestamp'::regtype) and a.atttypmod in (-1, 6)
      and has_column_privilege(c.oid, a.attnum, 'insert'),
    'deterministic', coalesce((select collisdeterministic from pg_collation where oid = a.attcollation), true))
  from pg_attribute a join data_types on data_types.oid = a.atttypid
  where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped order by a.attnum`;

const INDEXES = `
  select json_build_object(
    'columns', ${columnNames('c.oid', '(i.indkey::int2[])[0:i.indnkeyatts - 1]')},
    'reads', array(
      select attname from pg_attribute where attrelid = c.oid and (attnum = any (i.indkey) or attnum in (
        select refobjsubid from pg_depend
        where classid = 'pg_class'::regclass and objid = i.indexrelid and refobjid = c.oid)) order by attnum),
    'refuses', i.indisunique or i.indisexclusion,
    'plain', i.indisunique and i.indexprs is null and to_jsonb(i) ->> 'indnullsnotdistinct' is distinct from 'true',
    'identifies', i.indisunique and i.indisvalid and i.indimmediate and i.indexprs is null and i.indpred is null
      and not (c.relkind = 'r' and c.relhassubclass))
  from pg_index i where i.indrelid = c.oid order by i.indexrelid`;

const FOREIGN_KEYS = `
  select json_build_object(
    'name', k.conname,
    'child', k.conrelid::int8, 'childColumns', ${columnNames('k.conrelid', 'k.conkey')},
    'parent', k.confrelid::int8, 'parentColumns', ${columnNames('k.confrelid', 'k.confkey')})
  from pg_constraint k where k.contype = 'f' and c.oid in (k.conrelid, k.confrelid) order by k.oid`;

/** The columns that decide which partition a row is in, at any level. */
const PARTITION_KEY = `
  select distinct attname from pg_partition_tree(c.oid) tree
  join pg_partitioned_table on partrelid = tree.relid
  join pg_attribute on attrelid = partrelid and attnum = any (partattrs)
  where c.relkind = 'p' order by 1`;

/** Follows a view down to its tables, and a partition or a child up to its root. */
const BASES = `
  with recursive reached (oid) as (
    select c.oid
    union
    select next.oid from reached, lateral (
      select d.refobjid as oid
      from pg_rewrite r
      join pg_depend d on d.classid = 'pg_rewrite'::regclass and d.objid = r.oid and d.refclassid = 'pg_class'::regclass
      where r.ev_class = reached.oid and r.ev_type = '1'
      union all
      select inhparent from pg_inherits where inhrelid = reached.oid) next
  )
  select reached.oid::int8 from reached join pg_class base on base.oid = reached.oid and base.relkind <> 'v'
  where not exists (select from pg_inherits where inhrelid = reached.oid) order by 1`;

const tablesBy = (oid: string): string => `
  with wanted as (select ${oid} as oid, place from unnest($1::text[]) with ordinality as given (name, place)),
  wanted_types as (select atttypid as oid from pg_attribute where attrelid in (select oid from wanted)),
  ${DATA_TYPES}
  select case when c.oid is not null then json_build_object(
    'oid', c.oid::int8,
    'schema', (select nspname from pg_namespace where oid = c.relnamespace),
    'name', c.relname,
    'stored', c.relkind in ('r', 'p'),
    'mayLock', c.relkind in ('r', 'p') and has_any_column_privilege(c.oid, 'update'),
    'bases', array(${BASES}),
    'columns', array(${COLUMNS}),
    'indexes', array(${INDEXES}),
    'foreignKeys', array(${FOREIGN_KEYS}),
    'partitionKey', array(${PARTITION_KEY}),
    'hasPolicies', row_security_active(c.oid)
  ) end as table
  from wanted left join pg_class c on c.oid = wanted.oid and c.relkind in ('r', 'p', 'v', 'm', 'f')
  order by wanted.place`;

/** The tables of these names, in order, with undefined for one that does not exist. */
export async function readTables(
  db: Queryable,
  names: readonly { readonly schema: string | undefined; readonly name: string }[],
): Promise<(Table | undefined)[]> {
  const { rows } = await db.query<{ table: Table | null }>(tablesBy('to_regclass(name)'), [names.map(quoteTable)]);
  return rows.map(({ table }) => table ?? undefined);
}

export async function readTablesByOid(db: Queryable, oids: readonly number[]): Promise<Table[]> {
  if (oids.length === 0) return [];
  const { rows } = await db.query<{ table: Table | null }>(tablesBy('name::oid'), [oids]);
  return rows.flatMap(({ table }) => table ?? []);
}

/** All of them, unless some are named. Row types are left out. */
export async function readDataTypes(
  db: Queryable,
  oids?: readonly number[],
): Promise<{ oid: number; type: DataType }[]> {
  const query = `
    with wanted_types as (
      select t.oid from pg_type t left join pg_type element on element.oid = t.typelem
      where t.typrelid = 0 and coalesce(element.typrelid, 0) = 0 and ($1::oid[] is null or t.oid = any ($1))),
    ${DATA_TYPES}
    select oid, type from data_types order by oid`;
  return (await db.query<{ oid: number; type: DataType }>(query, [oids])).rows;
}

/** The names that a definition could have meant. */
export async function readTableNames(db: Queryable): Promise<string[]> {
  const { rows } = await db.query<{ name: string }>(`
    select case when pg_table_is_visible(c.oid) then c.relname::text else n.nspname || '.' || c.relname end as name
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where c.relkind in ('r', 'p', 'v', 'm', 'f') and n.nspname not in ('pg_catalog', 'information_schema')`);
  return rows.map(({ name }) => name);
}

/** The table or view that `name` or `schema.name` stands for. */
export async function findTable(db: Database, written: string): Promise<Table> {
  const dot = written.indexOf('.');
  const name = { schema: dot < 0 ? undefined : written.slice(0, dot), name: written.slice(dot + 1) };

  return readingCatalog(db, async (connection) => {
    const [table] = await readTables(connection, [name]);
    if (!table) throw new UsageError(unknownName('table', written, await readTableNames(connection)));
    return table;
  });
}
