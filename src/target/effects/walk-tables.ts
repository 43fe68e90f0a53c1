import type { Node } from 'libpg-query';
import { as, each, relationName, words } from '../../postgres/sql-syntax.js';
import type { WriteKind } from '../table.js';
import type { KeyTrigger, Relation, RelationColumn } from './catalog-rows.js';
import type { Values } from './values.js';
import { type ColumnNames, type Context, descend, overlaps, union, type Walk } from './walk.js';
import { walkType } from './walk-routines.js';
import { parseStatements, walkExpressions, walkStatement } from './walk-sql.js';
import { type FiredTrigger, firedBy, ROW_NAMES, TRIGGER_BITS, walkTriggers } from './walk-triggers.js';

export interface Read {
  readonly columns: ColumnNames;
  readonly values?: Values;
  readonly locks: boolean;
}

export interface Write {
  readonly kind: WriteKind;
  /** The columns that the statement may name. */
  readonly sets: ColumnNames;
  /** Those among them that keep their value. */
  readonly keeps?: readonly string[];
  /** The columns that may take their default. */
  readonly defaults: readonly string[];
  readonly values?: Values;
  /** The expressions that the one row of an insert is made of. */
  readonly sources?: ReadonlyMap<string, Node>;
  readonly mayConflict?: boolean;
  readonly cascades?: boolean;
  readonly isTableStep?: boolean;
  /** It is the step's own write, passed on by a view. */
  readonly isPassedOn?: boolean;
}

const TIMESTAMP_TYPES = [1114, 1184];
/** As Postgres prints them. Knowing these spares a plain table the parser. */
const CLOCK_DEFAULTS = ['now()', 'CURRENT_TIMESTAMP', 'transaction_timestamp()', 'LOCALTIMESTAMP'];
const HARMLESS_DEFAULTS = ['gen_random_uuid()', 'clock_timestamp()'];

export function walkRead(walk: Walk, relation: Relation, { columns, values, locks }: Read, context: Context): void {
  walkPolicies(walk, relation, locks ? ['read', 'update'] : ['read'], context);

  if (relation.view !== null) walkView(walk, relation, context);
  else if (relation.kind === 'S') walk.note('state', `reads the sequence ${relation.name}`, context);
  else {
    // Other columns decide which rows a policy shows, and which are in a partition.
    const looked = relation.policies.length + relation.ancestors.length > 0 ? 'all' : columns;
    walk.access(relation, { kind: 'read', columns: looked, path: context.path, ...(values && { values }) });
    meet(walk, relation, context);
  }
}

function meet(walk: Walk, relation: Relation, context: Context): void {
  walk.types.met.add(relation.rowType);
  for (const { type } of relation.columns) walkType(walk, type, context, false);

  const foreign = [relation, ...relation.descendants].find(({ kind }) => kind === 'f');
  if (foreign) walk.unknown(`uses the foreign table ${foreign.name}`, context);
}

function walkView(walk: Walk, view: Relation, outer: Context): void {
  walk.runsUserSql = true;
  const context = descend(outer, `the view ${view.name}`, { isPrinted: true, certain: false, row: undefined });
  if (!walk.enters(context, 'view', view.oid)) return;
  for (const statement of parseStatements(walk, view.view ?? '', context)) walkStatement(walk, statement, context);
}

/** Those of every role count, since views and functions run as roles of their own. */
function walkPolicies(walk: Walk, relation: Relation, commands: readonly string[], outer: Context): void {
  for (const { name, command, sql } of relation.policies) {
    const context = descend(outer, `the policy ${name} on ${relation.name}`, { certain: false, row: { relation } });
    if ((command === null || commands.includes(command)) && walk.enters(context, 'policy', relation.oid, name)) {
      walkExpressions(walk, sql, context);
    }
  }
}

/** Returns the columns that triggers may change in the rows that are written. */
export function walkWrite(walk: Walk, relation: Relation, write: Write, context: Context): ColumnNames {
  const { kind, sets, defaults, keeps, cascades } = write;
  const isOwn = context.path.length === 0 || write.isPassedOn === true;
  walk.writesUncounted ||= !isOwn && !context.counted;

  const key = [relation.oid, kind, sets, defaults, keeps, cascades, isOwn, keysToRow(relation, write, context)];
  if (context.path.length > 0 && !walk.enters(context, 'write', ...key)) return [];

  // A row that meets a conflict has had its defaults and BEFORE triggers, and is not counted.
  const counted = context.counted || (isOwn && !write.mayConflict);
  const perRow = { ...context, counted, certain: context.certain && (isOwn || kind === 'insert'), clock: undefined };

  walkDefaults(walk, relation, write, perRow);
  walkPolicies(walk, relation, ['read', kind], context);
  walkRules(walk, relation, kind, context);

  const generated = relation.expressions.flatMap((expression) => expression.generates ?? []);
  const fired = firedBy(relation, kind, union(sets, generated));
  const perStatement = fired.filter(({ level }) => level === 'statement');
  walkTriggers(walk, relation, perStatement, context);

  const rules = relation.rules.filter((rule) => rule.event === kind);
  const instead = fired.filter(({ when }) => when === 'instead of');
  if (isOwn) walk.writesUncounted ||= perStatement.length + rules.length + instead.length > 0;

  let altered: ColumnNames = 'all';
  if (relation.view === null) {
    const forRows = fired.filter(({ level }) => level === 'row');
    altered = writeRows(walk, relation, write, forRows, perRow, isOwn);
  } else if (instead.length > 0 || rules.some((rule) => rule.isInstead)) {
    walk.runsUserSql = true;
    walkTriggers(walk, relation, instead, perRow);
  } else altered = writeThroughView(walk, relation, { ...write, isPassedOn: isOwn }, context);

  if (context.path.length === 0 && kind !== 'delete') walk.altered[kind] = union(walk.altered[kind], altered);
  return altered;
}

function writeRows(
  walk: Walk,
  relation: Relation,
  write: Write,
  forRows: readonly FiredTrigger[],
  context: Context,
  isOwn: boolean,
): ColumnNames {
  const { kind, sets, keeps = [], cascades } = write;
  const stampsOn = write.isTableStep ? kind : undefined;
  const isBefore = ({ when }: FiredTrigger): boolean => when === 'before';
  const changes = [walkTriggers(walk, relation, forRows.filter(isBefore), context, stampsOn)];
  const named = sets === 'all' ? sets : sets.filter((column) => !keeps.includes(column));

  // A row whose partition key changes is deleted from one partition and inserted into another.
  const moves =
    kind === 'update' &&
    relation.kind === 'p' &&
    overlaps(union(named, changes[0]?.altered ?? []), relation.partitionColumns);
  const onMove = moves
    ? [...firedBy(relation, 'delete', []), ...firedBy(relation, 'insert', [])].filter(({ level }) => level === 'row')
    : [];
  changes.push(walkTriggers(walk, relation, onMove, { ...context, certain: false }, stampsOn));

  const altered = union(...changes.map((change) => change.altered));
  if (isOwn) walk.writesUncounted ||= changes.some((change) => change.drops);
  const changed =
    kind === 'delete' ? 'all' : walkNewRow(walk, relation, kind === 'insert' ? 'all' : union(named, altered), context);

  const values = [...(write.values ?? [])].filter(([column]) => kind !== 'insert' || !overlaps(altered, [column]));
  walk.access(relation, {
    kind,
    columns: changed,
    path: context.path,
    ...(cascades && { cascades }),
    ...(values.length > 0 && { values: new Map(values) }),
  });
  meet(walk, relation, context);

  const written = { ...context, counted: context.counted || isOwn };
  // Before Postgres 15, a row that moves also sets off the keys' actions for a delete.
  const firedByMove = TRIGGER_BITS.insert | (walk.catalog.session.version < 150000 ? TRIGGER_BITS.delete : 0);
  for (const key of relation.keyTriggers) {
    const fires = key.type & TRIGGER_BITS[kind] && (kind !== 'update' || overlaps(changed, key.columns));
    if (fires || (moves && key.type & firedByMove)) walkKey(walk, relation, key, write, altered, written);
  }
  walkTriggers(
    walk,
    relation,
    forRows.filter((fired) => !isBefore(fired)),
    written,
  );
  return altered;
}

/** Walks what Postgres evaluates for a new row version. Returns the changed columns, and those generated from them. */
function walkNewRow(walk: Walk, relation: Relation, changed: ColumnNames, context: Context): ColumnNames {
  if (relation.defersIndex) walk.defer('constraints');
  walk.readsRow(
    relation,
    relation.partitionColumns.filter((column) => column !== null),
  );

  const generated = relation.expressions.flatMap(({ place, sql, generates }) => {
    const reads = walkExpressions(walk, sql, descend(context, place, { row: { relation } }));
    return generates !== null && overlaps(changed, reads) ? generates : [];
  });

  const all = union(changed, generated);
  for (const { name, type } of relation.columns) if (overlaps(all, [name])) walkType(walk, type, context, true);
  return all;
}

function defaultOf(walk: Walk, column: RelationColumn): string | null {
  return column.default ?? walk.catalog.userType(column.type)?.default ?? null;
}

function walkDefaults(walk: Walk, relation: Relation, { defaults, isTableStep, kind }: Write, outer: Context): void {
  for (const column of relation.columns) {
    const sql = defaults.includes(column.name) ? defaultOf(walk, column) : null;
    if (sql === null || column.defaultKind === 'constant' || column.defaultKind === 'sequence') continue;

    const context = descend(outer, `the default of ${relation.name}.${column.name}`, { row: undefined });
    const isBuiltin = column.default !== null && column.defaultKind === 'builtin';

    if (isBuiltin && CLOCK_DEFAULTS.includes(sql)) {
      const canSupply = isTableStep && relation.view === null && TIMESTAMP_TYPES.includes(column.type);
      const what = sql.endsWith('()') ? `calls ${sql.slice(0, -2)}` : `reads ${sql.toLowerCase()}`;
      walk.readsClock(what, {
        ...context,
        clock: canSupply ? { kind: 'default', column: column.name, on: kind } : undefined,
      });
    } else if (!isBuiltin || !HARMLESS_DEFAULTS.includes(sql)) walkExpressions(walk, sql, context);
  }
}

function walkRules(walk: Walk, relation: Relation, kind: WriteKind, outer: Context): void {
  for (const { name, definition } of relation.rules.filter((rule) => rule.event === kind)) {
    const row = { relation, names: ROW_NAMES };
    const context = descend(outer, `the rule ${name} on ${relation.name}`, { isPrinted: true, certain: false, row });
    walk.runsUserSql = true;
    if (outer.inOwnStatement) walk.note('perStatement', 'rewrites the statement', context);

    for (const { whereClause, actions = [] } of each('RuleStmt', parseStatements(walk, definition, context))) {
      for (const statement of [{ SelectStmt: { whereClause } }, ...actions]) walkStatement(walk, statement, context);
    }
  }
}

/** Postgres passes a write to a view of one table on to that table. */
function writeThroughView(walk: Walk, view: Relation, write: Write, outer: Context): ColumnNames {
  walkView(walk, view, outer);
  const context = descend(outer, `the view ${view.name}`, { certain: false, row: undefined });
  const [select] = each('SelectStmt', parseStatements(walk, view.view ?? '', context));
  if (!select) return [];

  const range = select.fromClause?.length === 1 ? as('RangeVar', select.fromClause[0]) : undefined;
  if (!range || range.alias?.colnames) {
    walk.unknown('is written to, but is not a plain view of one table', context);
    return 'all';
  }

  const [found] = walk.catalog.find('relation', relationName(range), walk.catalog.session) ?? [];
  const base = found && walk.catalog.relations.get(found.oid);
  if (!base) return [];

  const shown = each('ResTarget', select.targetList).map(({ val }) => words(as('ColumnRef', val)?.fields).at(-1));
  const inBase = (wanted: (column: RelationColumn) => boolean): string[] =>
    view.columns.flatMap((column, index) => (wanted(column) ? (shown[index] ?? []) : []));
  const takesDefault = (column: RelationColumn): boolean =>
    write.defaults.includes(column.name) && column.default === null;

  const sets = inBase(
    (column) => overlaps(write.sets, [column.name]) || (write.kind === 'insert' && column.default !== null),
  );
  const given = inBase((column) => !takesDefault(column));
  const omitted = base.columns.map((column) => column.name).filter((column) => !given.includes(column));
  const defaults = write.kind === 'insert' ? omitted : inBase(takesDefault);

  const { kind, mayConflict, isPassedOn } = write;
  const altered = walkWrite(walk, base, { kind, sets, defaults, mayConflict, isPassedOn }, context);
  return altered.length === 0 ? [] : 'all';
}

function walkKey(
  walk: Walk,
  relation: Relation,
  key: KeyTrigger,
  write: Write,
  altered: ColumnNames,
  outer: Context,
): void {
  const { action, otherColumns } = key;
  const mayHaveValue = (column: RelationColumn): boolean =>
    overlaps(union(write.sets, altered), [column.name]) ||
    column.isIdentity ||
    defaultOf(walk, column) !== null ||
    relation.expressions.some(({ generates }) => generates === column.name);

  // A key that is left null is not checked.
  const own = relation.columns.filter((column) => key.columns.includes(column.name));
  if (write.kind === 'insert' && !own.some(mayHaveValue)) return;
  if (key.isDeferred) walk.defer('constraints');

  const onlyChecks = action === 'check' || action === 'noaction' || action === 'restrict';
  const isToRow = keysToRow(relation, write, outer).includes(key.name) && !overlaps(altered, key.columns);
  if (onlyChecks && (outer.path.length === 0 || isToRow)) return;

  const other = walk.catalog.relations.get(key.other);
  if (!other) return;
  const context = descend(outer, `the foreign key ${key.name}`, { certain: false, row: undefined });

  if (onlyChecks) walk.access(other, { kind: 'reference', columns: otherColumns, path: context.path });
  else if (action === 'cascade' && key.type & TRIGGER_BITS.delete) {
    walkWrite(walk, other, { kind: 'delete', sets: [], defaults: [], cascades: true }, context);
  } else {
    const defaults = action === 'setdefault' ? otherColumns : [];
    walkWrite(walk, other, { kind: 'update', sets: otherColumns, defaults, cascades: true }, context);
  }
}

/** The foreign keys by which a trigger's insert refers to the very row that fired it, which is sure to be there. */
function keysToRow(relation: Relation, { sources }: Write, { row }: Context): string[] {
  const { event, when, level } = row?.firing ?? {};
  const isThere =
    level === 'row' && (event === 'update' ? when !== 'instead of' : event === 'insert' && when === 'after');
  if (!row || !isThere || !sources) return [];

  const parents = [row.relation.oid, ...row.relation.ancestors];
  const takesFromRow = (column: string, parentColumn: string | undefined): boolean => {
    const [name = '', field, more] = words(as('ColumnRef', sources.get(column))?.fields);
    return row.names?.get(name) === 'new' && field === parentColumn && more === undefined;
  };

  return relation.keyTriggers
    .filter(({ action, other }) => action === 'check' && parents.includes(other))
    .filter(({ columns, otherColumns }) => columns.every((column, index) => takesFromRow(column, otherColumns[index])))
    .map((key) => key.name);
}
