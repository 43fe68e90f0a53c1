import { isDeepStrictEqual } from 'node:util';
import type { Queryable } from '../connection.js';
import { quoteTable } from '../quote.js';
import type { DataType, DeferredConstraint, Table } from './table.js';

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
    'name', a.attname, 'type', data_types.type, 'typeOid', a.atttypid::int8, 'generated', a.attgenerated <> '',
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
    'parent', k.confrelid::int8, 'parentColumns', ${columnNames('k.confrelid', 'k.confkey')},
    'cascadesDelete', k.confdeltype not in ('a', 'r'), 'cascadesUpdate', k.confupdtype not in ('a', 'r'),
    'spreads', exists (select from pg_trigger where tgrelid = k.conrelid and not tgisinternal)
      or exists (select from pg_constraint where confrelid = k.conrelid))
  from pg_constraint k where k.contype = 'f' and c.oid in (k.conrelid, k.confrelid) order by k.oid`;

const USER_CODE = `
  select json_build_object('what', what, 'on', array_remove(kinds, null)) from (
    select format('the trigger %I', tgname) as what, array[
      case when tgtype & 4 > 0 then 'insert' end,
      case when tgtype & 8 > 0 then 'delete' end,
      case when tgtype & 16 > 0 then 'update' end] as kinds
    from pg_trigger
    where not tgisinternal and tgenabled <> 'D'
      and tgrelid in (select c.oid union select relid from pg_partition_tree(c.oid))
    union
    select format('the rule %I', rulename), array['insert', 'update', 'delete']
    from pg_rewrite where ev_class = c.oid and ev_type <> '1'
    union
    select format('the function %I', p.proname), array['insert', 'update']
    from pg_depend d
    join pg_proc p on d.refclassid = 'pg_proc'::regclass and p.oid = d.refobjid and p.provolatile <> 'i'
    join pg_language l on l.oid = p.prolang and l.lanname not in ('c', 'internal')
    where (d.classid, d.objid) in (
      select 'pg_attrdef'::regclass::oid, oid from pg_attrdef where adrelid = c.oid
      union all select 'pg_constraint'::regclass::oid, oid from pg_constraint where conrelid = c.oid)
  ) code order by what`;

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

const TABLES = `
  with wanted as (select to_regclass(name) as oid, place from unnest($1::text[]) with ordinality as given (name, place)),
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
    'userCode', array(${USER_CODE}),
    'hasDeferred', exists (select from pg_constraint where condeferred and c.oid in (conrelid, confrelid))
  ) end as table
  from wanted left join pg_class c on c.oid = wanted.oid and c.relkind in ('r', 'p', 'v', 'm', 'f')
  order by wanted.place`;

/** The tables of these names, in order, with undefined for one that does not exist. */
export async function readTables(
  db: Queryable,
  names: readonly { readonly schema: string | undefined; readonly name: string }[],
): Promise<(Table | undefined)[]> {
  const { rows } = await db.query<{ table: Table | null }>(TABLES, [names.map(quoteTable)]);
  return rows.map(({ table }) => table ?? undefined);
}

/** Whether the tables still have these columns, of these types. Far quicker than reading them again. */
export async function haveSameColumns(db: Queryable, tables: readonly Table[]): Promise<boolean> {
  const { rows } = await db.query<{ columns: string[] }>(
    `select array(select attname || ' ' || atttypid from pg_attribute
       where attrelid = oid and attnum > 0 and not attisdropped order by attnum) as columns
     from unnest($1::oid[]) with ordinality as given (oid, place) order by place`,
    [tables.map(({ oid }) => oid)],
  );

  const known = tables.map(({ columns }) => columns.map(({ name, typeOid }) => `${name} ${typeOid}`));
  return isDeepStrictEqual(
    rows.map(({ columns }) => columns),
    known,
  );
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

export async function readDeferredConstraints(db: Queryable): Promise<DeferredConstraint[]> {
  const { rows } = await db.query<DeferredConstraint>(`
    select distinct format('%s.%I', connamespace::regnamespace, conname) as name, contype = 't' as "isTrigger"
    from pg_constraint where condeferred and has_schema_privilege(connamespace, 'usage') order by 1, 2`);
  return rows;
}

/** Those of the names that belong to a function that may change the database. */
export async function readWritingFunctions(db: Queryable, names: readonly string[]): Promise<string[]> {
  const { rows } = await db.query<{ name: string }>(
    `select distinct lower(proname) as name from pg_proc
     where lower(proname) = any ($1) and provolatile = 'v'
       and proname not in ('pg_sleep', 'random', 'clock_timestamp', 'gen_random_uuid') order by 1`,
    [names],
  );
  return rows.map(({ name }) => name);
}
