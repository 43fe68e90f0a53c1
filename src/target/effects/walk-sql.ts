import type { Node } from 'libpg-query';
import { as, printName, qualifiedName, relationName, words } from '../../postgres/sql-syntax.js';
import type { Resolver } from './catalog-cache.js';
import type { Relation } from './catalog-rows.js';
import { FIRST_USER_OID } from './catalog-rows.js';
import { Outline, type RelationUse, type Target } from './outline.js';
import { insertedValues, pinnedValues } from './values.js';
import type { ColumnNames, Context, Walk } from './walk.js';
import { walkCall, walkDoBlock, walkFieldCall, walkOperator, walkType } from './walk-routines.js';
import { walkRead, walkWrite } from './walk-tables.js';

const SHOWN_LENGTH = 70;
const outlines = new WeakMap<Node, Outline>();

/** A statement as a step of a path. */
export function shownStatement(sql: string): string {
  const line = [...sql.trim().replace(/\s+/g, ' ')];
  const start = line.slice(0, SHOWN_LENGTH).join('').trimEnd();
  return `the statement "${start}${line.length > SHOWN_LENGTH ? ' …' : ''}"`;
}

/** The statements of a text. None if it cannot be read, or the parser is still to be loaded. */
export function parseStatements(walk: Walk, sql: string, context: Context): Node[] {
  const statements = walk.catalog.statements(sql);
  if (!(statements instanceof Error)) return statements ?? [];
  walk.unknown(`has SQL that cannot be read (${statements.message})`, context);
  return [];
}

/** Walks expressions that Postgres printed, and returns the names of the columns that they look at. */
export function walkExpressions(walk: Walk, sql: string, context: Context): string[] {
  const printed = { ...context, isPrinted: true, certain: false };
  return parseStatements(walk, `select ${sql}`, printed).flatMap((statement) => {
    walkStatement(walk, statement, printed);
    return outlineOf(statement).references.flat();
  });
}

export function resolverOf(walk: Walk, context: Context): Resolver {
  return context.isPrinted ? walk.catalog.session : context.resolver;
}

function outlineOf(statement: Node): Outline {
  const outline = outlines.get(statement) ?? new Outline(statement);
  outlines.set(statement, outline);
  return outline;
}

export function walkStatement(walk: Walk, statement: Node, context: Context): void {
  if ('DoStmt' in statement) {
    walkDoBlock(walk, statement.DoStmt, context);
    return;
  }

  const outline = outlineOf(statement);
  const resolver = resolverOf(walk, context);
  const relations = new Map(outline.relations.map((use) => [use, findRelation(walk, use, context)]));

  for (const [use, relation] of relations) {
    if (relation) walkUse(walk, use, relation, outline, { ...context, path: [...context.path, ...use.within] });
  }
  for (const call of outline.calls) walkCall(walk, call, context);
  for (const operator of outline.operators) walkOperator(walk, operator, context);

  for (const { names } of outline.types) {
    const name = qualifiedName(names);
    const found = walk.catalog.find('type', name, resolver);
    if (found?.length === 0) walk.note('unknown', `names the type ${printName(name)}, which does not exist`, context);
    if (!found?.[0]) continue;
    walk.types.named.add(found[0].oid);
    walkType(walk, found[0].oid, context, true);
  }

  for (const field of outline.fields) walkFieldCall(walk, field, 'anything', context);
  for (const parts of outline.references) walkReference(walk, parts, relations, context);
  for (const what of outline.clock) walk.readsClock(what, context);
  walk.hasOtherWrites ||= outline.notifies;
  for (const what of outline.state) walk.note('state', what, context);
  for (const what of outline.unknown) walk.unknown(what, context);
}

function findRelation(walk: Walk, use: RelationUse, context: Context): Relation | null | undefined {
  const name = relationName(use.range);
  if (name.schema === undefined && context.row?.transitionTables?.includes(name.name)) return null;

  const found = walk.catalog.find('relation', name, resolverOf(walk, context));
  const [first] = found ?? [];

  if (name.schema === 'pg_temp') {
    walk.note('state', `uses the temporary table ${name.name}`, context);
    walk.unknown(`uses the temporary table ${name.name}`, context);
  } else if (found && !first) {
    walk.unresolved(`names the table ${printName(name)}, which does not exist`, context);
  } else if (first && first.oid < FIRST_USER_OID) {
    walk.note('unknown', `reads ${name.name} of the system catalog`, context);
  } else if (first) {
    if (!first.privileges?.[use.kind]) {
      const privilege = use.kind === 'read' ? 'SELECT' : use.kind.toUpperCase();
      walk.missing(`needs the ${privilege} privilege on ${name.name}, which ${context.resolver.role} lacks`, context);
    }
    return walk.catalog.relations.get(first.oid);
  }
  return undefined;
}

function aliasOf({ range }: RelationUse): string | undefined {
  return range.alias?.aliasname ?? range.relname;
}

/** A dotted name may look at the row that is being written, or call a function as if it were a column. */
function walkReference(
  walk: Walk,
  parts: readonly string[],
  relations: ReadonlyMap<RelationUse, Relation | null | undefined>,
  context: Context,
): void {
  const { row } = context;
  const last = parts.at(-1) ?? '*';
  const owners = [...relations].filter(([use]) => aliasOf(use) === parts.at(-2)).map(([, relation]) => relation);

  const position = parts.findIndex((part) => row?.names?.has(part));
  if (row && (position >= 0 || !row.names)) {
    const column = row.names ? (parts[position + 1] ?? '*') : last;
    const isColumn = row.relation.columns.some(({ name }) => name === column);
    if (isColumn || row.names || [column, parts.at(-2)].includes(row.relation.name)) {
      walk.readsRow(row.relation, isColumn ? [column] : 'all');
      owners.push(row.relation);
    }
  }

  if (parts.length < 2 || last === '*' || owners.includes(undefined)) return;
  const isColumn = owners.length > 0 && owners.every((owner) => owner?.columns.some(({ name }) => name === last));
  if (!isColumn) walkFieldCall(walk, last, 'row', context);
}

/** The columns of a table that a statement may look at: all whose names it has, wherever they stand. */
function columnsRead(use: RelationUse, relation: Relation, outline: Outline, context: Context): ColumnNames {
  const columns = relation.columns.map((column) => column.name);
  // Outside a trigger, OLD and NEW are the names of the row in RETURNING.
  const aliases = [aliasOf(use), ...(use.kind === 'read' || context.row?.names ? [] : ['old', 'new'])];

  const readsWhole = outline.references.some((parts) => {
    const [last = '', owner] = parts.toReversed();
    if (aliases.includes(last) || last === 'ctid') return true;
    return owner === undefined ? last === '*' : aliases.includes(owner) && !columns.includes(last);
  });
  if (readsWhole || outline.readsUnnamed) return 'all';

  const named = new Set(outline.references.flat());
  return columns.filter((column) => named.has(column));
}

function walkUse(walk: Walk, use: RelationUse, relation: Relation, outline: Outline, context: Context): void {
  const isOwn = context.path.length === 0;
  const columns = columnsRead(use, relation, outline, context);

  if (use.kind === 'insert') {
    walkInsert(walk, use, relation, outline, context);
    return;
  }

  const values = isOwn ? pinnedValues(walk, use, relation, outline) : undefined;
  walkRead(walk, relation, { columns, values, locks: outline.locksRows }, context);
  if (use.kind === 'delete') walkWrite(walk, relation, { kind: 'delete', sets: [], defaults: [], values }, context);
  if (use.kind === 'update') {
    const sets = setColumns(walk, use.targets ?? [], relation, context);
    walkWrite(walk, relation, { kind: 'update', sets, defaults: setToDefault(use.targets ?? []), values }, context);
  }
}

function walkInsert(walk: Walk, use: RelationUse, relation: Relation, outline: Outline, context: Context): void {
  const { targets, rows, onConflict } = use;
  const all = relation.columns.map((column) => column.name);
  const named = targets ? setColumns(walk, targets, relation, context) : all.slice(0, rows?.[0]?.length);

  // With neither a list of columns nor a count of values, any column may be left to its default.
  const given = targets || rows ? named.filter((_, index) => !rows?.some((row) => as('SetToDefault', row[index]))) : [];
  const defaults = all.filter((column) => !given.includes(column));
  const [row = []] = rows?.length === 1 ? rows : [];
  const sources = new Map(
    named.flatMap((column, index) => (row[index] && !targets?.[index]?.isPartial ? [[column, row[index]]] : [])),
  );

  const isOwn = context.path.length === 0 && rows?.length === 1;
  const values = isOwn ? insertedValues(walk, sources, defaults, relation, outline) : undefined;
  const write = {
    kind: 'insert',
    sets: named,
    defaults,
    values,
    sources,
    mayConflict: onConflict !== undefined,
  } as const;
  // A query may find no row to insert.
  const altered = walkWrite(walk, relation, write, { ...context, certain: context.certain && rows !== undefined });
  if (!onConflict) return;

  const keyValues = [...(values ?? [])].filter(
    ([column]) => onConflict.columns.includes(column) && altered !== 'all' && !altered.includes(column),
  );
  const conflictValues = keyValues.length > 0 ? new Map(keyValues) : undefined;
  walkRead(walk, relation, { columns: 'all', values: conflictValues, locks: false }, context);
  if (!onConflict.sets) return;

  const keepsKey = ({ column, value, isPartial }: Target): boolean =>
    !isPartial &&
    onConflict.columns.includes(column) &&
    words(as('ColumnRef', value)?.fields).join('.') === `excluded.${column}`;
  const update = {
    kind: 'update',
    sets: setColumns(walk, onConflict.sets, relation, context),
    keeps: onConflict.sets.filter(keepsKey).map((target) => target.column),
    defaults: setToDefault(onConflict.sets),
    values: conflictValues,
  } as const;
  walkWrite(walk, relation, update, { ...context, certain: false });
}

function setColumns(walk: Walk, targets: readonly Target[], relation: Relation, context: Context): string[] {
  const columns = targets.map((target) => target.column);
  for (const column of columns) {
    if (relation.columns.some(({ name }) => name === column)) continue;
    walk.unresolved(`names the column ${column} of ${relation.name}, which does not exist`, context);
  }
  return columns;
}

function setToDefault(targets: readonly Target[]): string[] {
  return targets.filter(({ value }) => as('SetToDefault', value)).map((target) => target.column);
}
