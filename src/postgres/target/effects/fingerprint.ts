import { arrayLiteral } from '../../quote.js';
import { FIRST_USER_OID } from './builtins.js';
import { type CatalogCache, schemasOf } from './catalog-cache.js';
import type { NameKind } from './catalog-rows.js';

/**
 * An expression whose value changes with any catalog row that an analysis, or a plan for the same tables, rests on. It
 * is a sum of hashes, so that the order in which Postgres finds the rows does not matter.
 *
 * Most rows count by `xmin`, which any change to them renews. TRUNCATE and REINDEX renew those of `pg_class` and
 * `pg_index` too, so these count by their contents.
 */
export function fingerprintExpression(catalog: CatalogCache): string {
  const relations = catalog.relations.all();
  const types = catalog.types.all();
  const lookups = [...catalog.lookups.values()];
  const namesOf = (kind: NameKind): string[] =>
    lookups.filter((lookup) => lookup.kind === kind).map(({ name }) => name);

  const named = relations.map(({ oid }) => oid);
  const above = relations.flatMap(({ ancestors }) => ancestors);
  const below = relations.flatMap(({ descendants }) => descendants.map(({ oid }) => oid));
  // A partition has the columns of its parent, and no children unless it is partitioned itself.
  const children = relations.flatMap(({ kind, descendants }) =>
    kind === 'p' ? [] : descendants.map(({ oid }) => oid),
  );
  const partitioned = relations.flatMap(({ descendants }) =>
    descendants.filter(({ kind }) => kind === 'p').map(({ oid }) => oid),
  );
  const generating = relations
    .filter(({ expressions }) => expressions.some(({ generates }) => generates !== null))
    .flatMap(({ descendants }) => descendants.map(({ oid }) => oid));
  const typeOids = types.map(({ oid }) => oid);
  const fields = types.map((type) => type.relation).filter((oid) => oid !== 0);

  const schemas = [...schemasOf(catalog.session), ...lookups.flatMap((lookup) => lookup.schemas)];
  const inSchemas = (column: string): string =>
    `${column} = any(array(select oid from pg_catalog.pg_namespace where ${among('nspname', schemas)}))`;
  // Written so that the index is searched by name alone, and the schemas are looked up only for a row that is found.
  const added = (
    name: string,
    schema: string,
    names: readonly string[],
    known: readonly number[] = [],
  ): string | undefined =>
    names.length === 0
      ? undefined
      : `${among(name, names)} and oid >= ${FIRST_USER_OID} and ${known.length > 0 ? `not ${among('oid', known)} and ` : ''}(${inSchemas(schema)}) is true`;

  const routines = catalog.routines.all().map(({ oid }) => oid);
  const parts = [
    rows('pg_class', among('oid', [...named, ...above]), 'oid', CLASS),
    rows(
      'pg_class',
      added('relname', 'relnamespace', [...namesOf('relation'), ...relations.map(({ name }) => name)], named),
      'oid',
      'relnamespace',
    ),
    rows('pg_namespace', among('nspname', schemas)),
    rows('pg_attribute', among('attrelid', [...named, ...children, ...fields])?.concat(' and attnum > 0'), 'attnum'),
    rows('pg_attrdef', among('adrelid', [...named, ...children, ...generating])),
    rows('pg_constraint', among('conrelid', [...named, ...below])),
    rows('pg_index', among('indrelid', [...named, ...below]), 'indexrelid', 'row(indisvalid, indisreplident)'),
    // A foreign key has triggers on both its tables, so these also stand for the keys that point at a table.
    rows('pg_trigger', among('tgrelid', [...named, ...below])),
    rows('pg_rewrite', among('ev_class', named)),
    rows('pg_policy', among('polrelid', named)),
    rows('pg_inherits', among('inhparent', [...named, ...children, ...partitioned]), 'inhrelid'),
    rows('pg_inherits', among('inhrelid', [...named, ...above]), 'inhparent'),
    rows('pg_publication', 'true'),
    rows('pg_publication_rel', among('prrelid', [...named, ...above, ...below])),
    rows('pg_publication_namespace', catalog.session.version >= 150000 ? 'true' : undefined),
    rows('pg_type', among('oid', typeOids)),
    rows('pg_type', added('typname', 'typnamespace', namesOf('type'), typeOids), 'oid', 'typnamespace'),
    rows('pg_constraint', among('contypid', typeOids)),
    rows('pg_enum', among('enumtypid', typeOids)),
    rows('pg_proc', among('oid', routines)),
    rows('pg_proc', added('proname', 'pronamespace', namesOf('function'), routines)),
    rows('pg_operator', added('oprname', 'oprnamespace', namesOf('operator'))),
    rows('pg_cast', lookups.length + routines.length + types.length > 0 ? `oid >= ${FIRST_USER_OID}` : undefined),
  ];

  return `(select pg_catalog.sum(hash)::pg_catalog.text from (${parts.flat().join(' union all ')}) found(hash))`;
}

const CLASS = `row(relname, relnamespace, relowner, relacl, relrowsecurity, relforcerowsecurity, relreplident, reloptions)`;

function rows(table: string, condition: string | undefined, id = 'oid', version = 'xmin'): string[] {
  if (condition === undefined) return [];
  const hash = `pg_catalog.hashtextextended(${version}::pg_catalog.text, ${id}::pg_catalog.int8)`;
  return [`select ${hash} from pg_catalog.${table} where ${condition}`];
}

/** Undefined if no row can match. */
function among(column: string, values: readonly (string | number)[]): string | undefined {
  if (values.length === 0) return undefined;
  const literal = arrayLiteral([...new Set(values.map(String))].sort());
  return `${column} = any(E'${literal.replaceAll('\\', '\\\\').replaceAll("'", "''")}')`;
}
