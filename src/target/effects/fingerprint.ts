import pg from 'pg';
import type { Queryable } from '../../postgres/connection.js';
import { arrayLiteral } from '../../postgres/quote.js';
import { type CatalogCache, schemasOf } from './catalog-cache.js';
import type { NameKind, Relation } from './catalog-rows.js';
import { FIRST_USER_OID } from './catalog-rows.js';

/** Undefined if no row can meet it, so that the catalog need not be opened. */
type Condition = string | undefined;
type Part = string | undefined;

// TRUNCATE and REINDEX renew the rows of these two catalogs, so they count by their contents.
const CLASS =
  'row(relname, relnamespace, relowner, relacl, relrowsecurity, relforcerowsecurity, relreplident, reloptions)';
const INDEX = 'row(indisvalid, indisreplident)';

/** A scalar SQL expression, and its value at the time of an analysis. */
export interface Checksum {
  readonly expression: string;
  readonly value: string;
}

/** It changes with any catalog row that an analysis, or a plan for the same tables, rests on. */
export interface Fingerprint extends Checksum {
  readonly changeMark: string;
  /** Of those rows whose changes the mark may miss. The two together show as much as the whole, at a third of the cost. */
  readonly unmarked: Checksum;
}

export async function takeFingerprint(db: Queryable, catalog: CatalogCache): Promise<Fingerprint> {
  const unmarkedParts = [incomingKeyRows(catalog), ...codeRows(catalog), ...nameRows(catalog)];
  const [whole, unmarked] = [sumOf([...relationRows(catalog), ...unmarkedParts]), sumOf(unmarkedParts)];
  const { rows } = await db.query<Record<string, string>>(`select ${whole} as whole, ${unmarked} as unmarked`);

  return {
    expression: whole,
    value: rows[0]?.whole ?? '',
    changeMark: await changeMarkExpression(db, catalog),
    unmarked: { expression: unmarked, value: rows[0]?.unmarked ?? '' },
  };
}

/** A sum of hashes, so that the order in which Postgres finds the rows does not matter. */
function sumOf(parts: readonly Part[]): string {
  const union = parts.filter((part) => part !== undefined).join(' union all ');
  return `(select pg_catalog.sum(hash)::pg_catalog.text from (${union}) found(hash))`;
}

/** Postgres treats a change to any of these as one to a table or an index, which the mark shows. */
function relationRows(catalog: CatalogCache): Part[] {
  const relations = catalog.relations.all();
  const descendants = (wanted: (relation: Relation, kind: string) => boolean): number[] =>
    relations.flatMap((relation) => oidsOf(relation.descendants.filter(({ kind }) => wanted(relation, kind))));

  const named = oidsOf(relations);
  const above = [...named, ...relations.flatMap(({ ancestors }) => ancestors)];
  const below = [...named, ...descendants(() => true)];
  // A partition has the columns of its parent, and no children unless it is partitioned itself.
  const tables = [...named, ...descendants((relation) => relation.kind !== 'p')];
  const parents = [...tables, ...descendants((_, kind) => kind === 'p')];
  const generating = descendants(({ expressions }) => expressions.some(({ generates }) => generates !== null));

  return [
    rows('pg_class', among('oid', above), 'oid', CLASS),
    rows('pg_attribute', among('attrelid', [...tables, ...rowTypesOf(catalog)])?.concat(' and attnum > 0'), 'attnum'),
    rows('pg_attrdef', among('adrelid', [...named, ...generating])),
    rows('pg_constraint', among('conrelid', below)),
    rows('pg_trigger', among('tgrelid', below)),
    rows('pg_index', among('indrelid', below), 'indexrelid', INDEX),
    rows('pg_rewrite', among('ev_class', named)),
    rows('pg_policy', among('polrelid', oidsOf(relations.filter(({ hasRowSecurity }) => hasRowSecurity)))),
    rows('pg_inherits', among('inhparent', parents), 'inhrelid'),
    rows('pg_inherits', among('inhrelid', above), 'inhparent'),
    rows('pg_publication', 'true'),
    rows('pg_publication_rel', among('prrelid', [...above, ...below])),
    rows('pg_publication_namespace', catalog.session.version >= 150000 ? 'true' : undefined),
  ];
}

/** No index finds the keys that point at a table. A new one shows in the triggers that it puts on that table. */
function incomingKeyRows({ relations }: CatalogCache): Part {
  const keys = relations.all().flatMap(({ keyTriggers }) => keyTriggers.filter(({ action }) => action !== 'check'));
  return rows('pg_constraint', among('oid', oidsOf(keys)));
}

function rowTypesOf({ types }: CatalogCache): number[] {
  return types.all().flatMap((type) => type.relation || []);
}

function codeRows(catalog: CatalogCache): Part[] {
  const types = oidsOf(catalog.types.all());
  const routines = oidsOf(catalog.routines.all());
  const mayCast = catalog.lookups.size + routines.length + types.length > 0;

  return [
    rows('pg_type', among('oid', types)),
    rows('pg_constraint', among('contypid', types)),
    rows('pg_enum', among('enumtypid', types)),
    rows('pg_proc', among('oid', routines)),
    rows('pg_cast', mayCast ? `oid >= ${FIRST_USER_OID}` : undefined),
  ];
}

/** Whatever else has one of the names that were looked up, and so may hide or overload what was found. */
function nameRows(catalog: CatalogCache): Part[] {
  const lookups = [...catalog.lookups.values()];
  const schemas = among('nspname', [...schemasOf(catalog.session), ...lookups.flatMap((lookup) => lookup.schemas)]);
  const namesOf = (kind: NameKind): string[] =>
    lookups.filter((lookup) => lookup.kind === kind).map(({ name }) => name);
  const tableNames = [...namesOf('relation'), ...catalog.relations.all().map(({ name }) => name)];

  // `is true` keeps the planner to the index on the name. Temporary tables are in none of the schemas.
  const having = (prefix: string, names: readonly string[]): Condition =>
    among(`${prefix}name`, names)?.concat(
      ` and (oid >= ${FIRST_USER_OID}`,
      ` and ${prefix}namespace = any(array(select oid from pg_catalog.pg_namespace where ${schemas}))) is true`,
    );

  return [
    rows('pg_namespace', schemas),
    rows('pg_class', having('rel', tableNames), 'oid', 'relnamespace'),
    rows('pg_type', having('typ', namesOf('type'))),
    rows('pg_proc', having('pro', namesOf('function'))),
    rows('pg_operator', having('opr', namesOf('operator'))),
  ];
}

/**
 * An expression that, as a prepared statement, changes its value whenever a table or a function of the analysis changes,
 * and at some other times. It is many times cheaper than the fingerprint. Postgres reads the constant `'now'` when it
 * parses a statement, and parses one again after any change to a table that it names as a `regclass`.
 */
async function changeMarkExpression(db: Queryable, catalog: CatalogCache): Promise<string> {
  const tables = catalog.relations
    .all()
    .flatMap(({ oid, ancestors, descendants }) => [oid, ...ancestors, ...oidsOf(descendants)]);
  const indexes = await db.query<{ oid: number }>(
    'select indexrelid as oid from pg_catalog.pg_index where indrelid = any($1) order by 1',
    [tables],
  );
  const named = [...tables, ...oidsOf(indexes.rows), ...rowTypesOf(catalog)].map(
    (oid) => `'${oid}'::pg_catalog.regclass`,
  );
  const routines = rows('pg_proc', among('oid', oidsOf(catalog.routines.all())));

  const parsedAt = `case when true or array[${named}]::pg_catalog.regclass[] is null then 'now'::pg_catalog.timestamptz end`;
  return `pg_catalog.concat(${parsedAt}${routines ? `, array(${routines})` : ''})`;
}

/** @param version any change to a row renews its `xmin`, and neither VACUUM nor ANALYZE does */
function rows(table: string, condition: Condition, id = 'oid', version = 'xmin'): Part {
  const hash = `pg_catalog.hashtextextended(${version}::pg_catalog.text, ${id}::pg_catalog.int8)`;
  return condition && `select ${hash} from pg_catalog.${table} where ${condition}`;
}

function among(column: string, values: readonly (string | number)[]): Condition {
  if (values.length === 0) return undefined;
  return `${column} = any(${pg.escapeLiteral(arrayLiteral([...new Set(values.map(String))].sort()))})`;
}

function oidsOf(objects: readonly { readonly oid: number }[]): number[] {
  return objects.map(({ oid }) => oid);
}
