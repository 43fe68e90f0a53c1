import type { WriteKind } from '../table.js';
import type { Signature } from './plpgsql-source.js';

/** Objects that come with Postgres have lower oids. */
export const FIRST_USER_OID = 16384;

// The catalog's rows as the analysis needs them, each beside the query that reads it. `offset 0` and `array(…)` keep
// the planner to index lookups, where a join would have it scan a catalog of any size.

export interface SessionInfo {
  readonly role: string;
  readonly searchPath: string;
  readonly version: number;
  /** The casts that were added with a function. */
  readonly casts: readonly { source: number; target: number; function: number; isExplicit: boolean }[];
}

export const SESSION = `
  select current_user as role, current_setting('search_path') as "searchPath",
    current_setting('server_version_num')::int as version,
    ${list(`select castsource::int8 as source, casttarget::int8 as target, castfunc::int8 as function,
        castcontext = 'e' as "isExplicit"
      from pg_catalog.pg_cast where oid >= ${FIRST_USER_OID} and castfunc <> 0`)} as casts`;

export interface RelationColumn {
  readonly name: string;
  readonly type: number;
  readonly isIdentity: boolean;
  readonly default: string | null;
  /** `builtin` is any other expression that calls no function of the user's. */
  readonly defaultKind: 'constant' | 'sequence' | 'builtin' | 'other';
}

export interface Trigger {
  readonly name: string;
  readonly table: string;
  /** It is on a partition or a child. */
  readonly isBelow: boolean;
  readonly function: number;
  /** The bits of `pg_trigger.tgtype`. */
  readonly type: number;
  readonly columns: readonly string[];
  /** In hexadecimal, each ended by a zero byte. */
  readonly arguments: string;
  /** Only if it has a WHEN clause. */
  readonly definition: string | null;
  readonly transitionTables: readonly string[];
  readonly isDeferred: boolean;
}

/** One of the triggers by which Postgres enforces a foreign key, seen from the table that it is on. */
export interface KeyTrigger {
  /** Those of the constraint. */
  readonly oid: number;
  readonly name: string;
  readonly type: number;
  readonly action: 'check' | 'noaction' | 'restrict' | 'cascade' | 'setnull' | 'setdefault';
  readonly columns: readonly string[];
  readonly other: number;
  readonly otherColumns: readonly string[];
  readonly isDeferred: boolean;
}

/** A table or view, together with its partitions and children. */
export interface Relation {
  readonly oid: number;
  readonly name: string;
  readonly kind: string;
  readonly rowType: number;
  readonly hasRowSecurity: boolean;
  readonly roots: readonly { oid: number; name: string }[];
  readonly ancestors: readonly number[];
  readonly descendants: readonly { oid: number; name: string; kind: string }[];
  readonly columns: readonly RelationColumn[];
  /** Those by which it or a partition is partitioned, with null for an expression. */
  readonly partitionColumns: readonly (string | null)[];
  /** What Postgres evaluates for each row that is written. `generates` is the column that takes the value. */
  readonly expressions: readonly { place: string; sql: string; generates: string | null }[];
  readonly triggers: readonly Trigger[];
  readonly keyTriggers: readonly KeyTrigger[];
  /** It has a unique or exclusion constraint that waits for the commit. */
  readonly defersIndex: boolean;
  readonly rules: readonly { name: string; event: WriteKind; isInstead: boolean; definition: string }[];
  readonly policies: readonly { name: string; command: 'read' | WriteKind | null; sql: string }[];
  readonly view: string | null;
}

function list(query: string): string {
  return `array(select to_json(item) from (${query}) item)`;
}

function columnNames(table: string, numbers: string): string {
  return `array(select (select attname from pg_catalog.pg_attribute where attrelid = ${table} and attnum = number)
    from unnest(${numbers}::int2[]) number)`;
}

function tableName(oid: string): string {
  return `(select relname from pg_catalog.pg_class where oid = ${oid})`;
}

function isEnabled(state: string): string {
  return `${state} in ('A',
    case current_setting('session_replication_role') when 'replica' then 'R' else 'O' end::"char")`;
}

function relatives(from: string, to: string): string {
  return `array(with recursive found(oid) as (
      select c.oid union
      select unnest(array(select ${to} from pg_catalog.pg_inherits where ${from} = found.oid)) from found)
    select oid from found)`;
}

const TRIGGERS = `pg_catalog.pg_trigger t
  cross join lateral (select (select proname::text from pg_catalog.pg_proc
    where oid = t.tgfoid and oid < ${FIRST_USER_OID}) as builtin offset 0) f
  where t.tgrelid = any(family.below) and ${isEnabled('t.tgenabled')}`;

/** The copies of a trigger on partitions agree in these. */
const SAME_TRIGGER = `tgname, tgfoid, tgtype, tgattr::text, tgargs, tgqual::text, tginitdeferred,
  tgoldtable, tgnewtable`;

export const relationsQuery = (oids: string): string => `
  select c.oid::int8, c.relname as name, c.relkind as kind, c.reltype::int8 as "rowType",
    c.relrowsecurity as "hasRowSecurity",
    family.above[2:]::int8[] as ancestors,
    ${list(`select r.oid::int8, r.relname as name from pg_catalog.pg_class r where r.oid = any(family.above)
      and not exists (select from pg_catalog.pg_inherits where inhrelid = r.oid)`)} as roots,
    ${list(`select oid::int8, relname as name, relkind as kind from pg_catalog.pg_class
      where oid = any(family.below[2:])`)} as descendants,
    ${list(`select a.attname as name, a.atttypid::int8 as type, a.attidentity <> '' as "isIdentity",
        pg_get_expr(d.adbin, d.adrelid) as default,
        case when starts_with(d.adbin::text, '{CONST') then 'constant' else (
          select case
            when bool_or(pg_get_expr(d.adbin, d.adrelid) = format('nextval(%L::regclass)', refobjid::regclass))
              and not bool_or(refclassid = 'pg_catalog.pg_proc'::regclass) then 'sequence'
            when bool_or(refclassid <> 'pg_catalog.pg_class'::regclass) then 'other' else 'builtin' end
          from pg_catalog.pg_depend where classid = 'pg_catalog.pg_attrdef'::regclass and objid = d.oid
        ) end as "defaultKind"
      from pg_catalog.pg_attribute a
      left join pg_catalog.pg_attrdef d on d.adrelid = c.oid and d.adnum = a.attnum and a.attgenerated = ''
      where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped order by a.attnum`)} as columns,
    array(select distinct unnest(${columnNames('partrelid', 'partattrs')})
      from pg_catalog.pg_partitioned_table where partrelid = any(family.below || family.above)) as "partitionColumns",
    ${list(`select distinct on (sql, generates) place, sql, generates from (
        select format('the check %s on %s', conname, ${tableName('conrelid')}) as place,
          pg_get_expr(conbin, conrelid) as sql, null::name as generates
        from pg_catalog.pg_constraint
        where conrelid = any(family.below) and contype = 'c' and (conislocal or conrelid = c.oid)
        union all
        select format('the index %s', ${tableName('indexrelid')}),
          concat_ws(', ', pg_get_expr(indexprs, indrelid), pg_get_expr(indpred, indrelid)), null
        from pg_catalog.pg_index where indrelid = any(family.below) and (indexprs is not null or indpred is not null)
          and (indrelid = c.oid or not (select relispartition from pg_catalog.pg_class where oid = indexrelid))
        union all
        select format('the partition key of %s', ${tableName('partrelid')}), pg_get_expr(partexprs, partrelid), null
        from pg_catalog.pg_partitioned_table
        where partrelid = any(family.below || family.above) and partexprs is not null
        union all
        select format('the generated column %s.%s', c.relname, name), pg_get_expr(adbin, adrelid), name
        from pg_catalog.pg_attrdef, lateral (select attname as name from pg_catalog.pg_attribute
          where attrelid = adrelid and attnum = adnum and attgenerated <> '' offset 0) a
        where adrelid = any(family.below)
      ) found order by sql, generates, place`)} as expressions,
    ${list(`select tgname as name, ${tableName('tgrelid')} as table, tgrelid <> c.oid as "isBelow",
        tgfoid::int8 as function, tgtype as type, ${columnNames('tgrelid', 'tgattr')} as columns,
        encode(tgargs, 'hex') as arguments, tginitdeferred as "isDeferred",
        case when tgqual is not null then pg_get_triggerdef(oid) end as definition,
        array_remove(array[tgoldtable, tgnewtable], null) as "transitionTables"
      from (
        select distinct on (${SAME_TRIGGER}) t.*
        from ${TRIGGERS} and not (t.tgisinternal and f.builtin is not null and t.tgconstraint <> 0)
        order by ${SAME_TRIGGER}, tgrelid <> c.oid, tgrelid
      ) t`)} as triggers,
    ${list(`select distinct on (other, type, action, columns, "otherColumns", "isDeferred") * from (
        select k.oid::int8, k.conname as name, t.tgtype as type, t.action, t.tginitdeferred as "isDeferred",
          t.tgconstrrelid::int8 as other,
          ${columnNames('t.tgrelid', `(case t.action when 'check' then k.conkey else k.confkey end)`)} as columns,
          ${columnNames('t.tgconstrrelid', `(case t.action when 'check' then k.confkey else k.conkey end)`)}
            as "otherColumns"
        from (select t.*, split_part(f.builtin, '_', 3) as action
          from ${TRIGGERS} and starts_with(f.builtin, 'RI_FKey_')) t,
          lateral (select * from pg_catalog.pg_constraint where oid = t.tgconstraint offset 0) k
      ) found
      order by other, type, action, columns, "otherColumns", "isDeferred", length(name), name`)} as "keyTriggers",
    exists (select from pg_catalog.pg_constraint
      where conrelid = any(family.below) and condeferred and contype in ('p', 'u', 'x')) as "defersIndex",
    ${list(`select rulename as name, is_instead and ev_qual::text = '<>' as "isInstead",
        pg_get_ruledef(oid) as definition,
        case ev_type when '2' then 'update' when '3' then 'insert' else 'delete' end as event
      from pg_catalog.pg_rewrite where ev_class = c.oid and ev_type <> '1' and ${isEnabled('ev_enabled')}`)} as rules,
    ${list(`select polname as name,
        case polcmd when 'r' then 'read' when 'a' then 'insert' when 'w' then 'update'
          when 'd' then 'delete' end as command,
        concat_ws(', ', pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)) as sql
      from pg_catalog.pg_policy where polrelid = c.oid and c.relrowsecurity order by polname`)} as policies,
    case when c.relkind = 'v' then pg_get_viewdef(c.oid) end as view
  from pg_catalog.pg_class c, lateral (
    select ${relatives('inhparent', 'inhrelid')} as below, ${relatives('inhrelid', 'inhparent')} as above offset 0
  ) family
  where c.oid = any(${oids})`;

export interface Routine extends Signature {
  readonly oid: number;
  readonly name: string;
  readonly language: string;
  readonly volatility: string;
  readonly extension: string | null;
  readonly source: string;
  /** A body in SQL's own syntax, whose names were resolved when it was created. */
  readonly body: string | null;
  readonly defaults: string | null;
  readonly settings: readonly string[] | null;
  /** The owner, if it runs with the owner's privileges. */
  readonly definer: string | null;
  /** It is not called when an argument is null. */
  readonly isStrict: boolean;
  /** Those of its parameters and its result. */
  readonly types: readonly number[];
  /** The functions that an aggregate is made of. */
  readonly parts: readonly number[] | null;
}

export const routinesQuery = (oids: string): string => `
  select p.oid::int8, proname as name, provolatile as volatility, prosrc as source, proconfig as settings,
    proisstrict as "isStrict", (select lanname from pg_catalog.pg_language where oid = prolang) as language,
    (select (select extname from pg_catalog.pg_extension where oid = refobjid) from pg_catalog.pg_depend
      where classid = 'pg_catalog.pg_proc'::regclass and objid = p.oid and deptype = 'e') as extension,
    pg_get_function_sqlbody(p.oid) as body, pg_get_expr(proargdefaults, 0) as defaults,
    case when prosecdef then pg_get_userbyid(proowner) end as definer,
    (coalesce(proallargtypes, proargtypes::oid[]) || prorettype)::int8[] as types,
    case when prorettype = 'pg_catalog.trigger'::regtype then 'trigger' when proretset then 'set'
      when prorettype = 'pg_catalog.void'::regtype  then 'nothing' else 'value' end as returns,
    ${list(`select coalesce(name, '') as name, coalesce(mode in ('o', 'b', 't'), false) as "isOutput",
        (select typtype in ('c', 'p') from pg_catalog.pg_type where oid = type) as "isRow"
      from unnest(coalesce(proallargtypes, proargtypes::oid[]), proargnames, proargmodes)
        parameter(type, name, mode)`)} as parameters,
    (select array_remove(array[aggtransfn, aggfinalfn, aggcombinefn, aggserialfn, aggdeserialfn, aggmtransfn,
        aggminvtransfn, aggmfinalfn]::oid[]::int8[], 0)
      from pg_catalog.pg_aggregate where aggfnoid = p.oid) as parts
  from pg_catalog.pg_proc p where p.oid = any(${oids})`;

export interface UserType {
  readonly oid: number;
  readonly name: string;
  /** The relation that holds the fields of a row type, or 0. */
  readonly relation: number;
  readonly default: string | null;
  readonly checks: readonly string[];
  /** The types that it is made of: a base, an element, a subtype or fields. */
  readonly parts: readonly number[];
}

export const typesQuery = (oids: string): string => `
  select t.oid::int8, typname as name, typrelid::int8 as relation, pg_get_expr(typdefaultbin, 0) as default,
    array(select pg_get_expr(conbin, 0) from pg_catalog.pg_constraint
      where contypid = t.oid and contype = 'c') as checks,
    (array[typbasetype, typelem]
      || array(select atttypid from pg_catalog.pg_attribute where attrelid = typrelid and attnum > 0)
      || array(select rngsubtype from pg_catalog.pg_range where t.oid in (rngtypid, rngmultitypid)))::int8[] as parts
  from pg_catalog.pg_type t where t.oid = any(${oids})`;

/** Something that a name may stand for. */
export interface Candidate {
  /** For an operator, that of its function, or 0 for those of Postgres itself. */
  readonly oid: number;
  /** What the role may do with a relation. */
  readonly privileges?: Readonly<Record<'read' | WriteKind, boolean>>;
  readonly volatility?: string;
  readonly argumentTypes?: readonly number[];
  readonly required?: number;
  readonly allowed?: number | null;
  /** `a.f` can call it. */
  readonly takesRow?: boolean;
}

export type NameKind = 'relation' | 'function' | 'operator' | 'type';

const CANDIDATES: Readonly<Record<NameKind, string>> = {
  relation: `select oid::int8, json_build_object(
      'read', has_any_column_privilege(role, oid, 'select'), 'insert', has_any_column_privilege(role, oid, 'insert'),
      'update', has_any_column_privilege(role, oid, 'update'), 'delete', has_table_privilege(role, oid, 'delete')
    ) as privileges from pg_catalog.pg_class where relname = name and relnamespace = n.oid`,
  function: `select oid::int8, provolatile as volatility, proargtypes::oid[]::int8[] as "argumentTypes",
      pronargs - pronargdefaults as required,
      case when provariadic <> 0 then null when prokind = 'p' then coalesce(cardinality(proallargtypes), pronargs)
        else pronargs end as allowed,
      (select typtype in ('c', 'p', 'd') from pg_catalog.pg_type where oid = proargtypes[0]) as "takesRow"
    from pg_catalog.pg_proc where proname = name and pronamespace = n.oid`,
  operator: `select distinct case when oid < ${FIRST_USER_OID} then 0 else oprcode::oid::int8 end as oid,
      case when oid >= ${FIRST_USER_OID} then array[oprleft, oprright]::int8[] end as "argumentTypes"
    from pg_catalog.pg_operator where oprname = name and oprnamespace = n.oid`,
  type: 'select oid::int8 from pg_catalog.pg_type where typname = name and typnamespace = n.oid',
};

/** For each name, its candidates in the order of its schemas. A search path skips those that the role may not use. */
export const namesQuery = (kind: NameKind, names: string): string => `
  select key, ${list(`select found.* from unnest(schemas) with ordinality path(schema, position),
      lateral (select oid from pg_catalog.pg_namespace where nspname = schema offset 0) n,
      lateral (${CANDIDATES[kind]} offset 0) found
    where cardinality(schemas) = 1 or has_schema_privilege(role, n.oid, 'usage')
    order by position, found.oid`)} as candidates
  from json_to_recordset(${names}) wanted(key text, role name, schemas name[], name name)`;
