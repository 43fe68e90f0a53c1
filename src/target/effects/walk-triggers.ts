import { as } from '../../postgres/sql-syntax.js';
import type { WriteKind } from '../table.js';
import type { Relation, Routine, Trigger } from './catalog-rows.js';
import { FIRST_USER_OID } from './catalog-rows.js';
import type { Firing } from './plpgsql.js';
import { type ColumnNames, type Context, descend, overlaps, union, type Walk } from './walk.js';
import { walkRoutine } from './walk-routines.js';
import { parseStatements, walkStatement } from './walk-sql.js';

/** The bits of `pg_trigger.tgtype`. */
export const TRIGGER_BITS = { row: 1, before: 2, insert: 4, delete: 8, update: 16, instead: 64 } as const;

export const ROW_NAMES = new Map([
  ['new', 'new'],
  ['old', 'old'],
] as const);

/** What triggers may do to the row that they are given. */
export interface TriggerChange {
  readonly altered: ColumnNames;
  readonly drops: boolean;
}

export interface FiredTrigger extends Firing {
  readonly trigger: Trigger;
}

/** The triggers that one event on a table fires. */
export function firedBy(relation: Relation, event: WriteKind, sets: ColumnNames): FiredTrigger[] {
  return relation.triggers.flatMap((trigger) => {
    const has = (bit: keyof typeof TRIGGER_BITS): boolean => (trigger.type & TRIGGER_BITS[bit]) !== 0;
    if (!has(event) || (event === 'update' && trigger.columns.length > 0 && !overlaps(sets, trigger.columns)))
      return [];

    // A statement fires only the statement triggers of the table that it names, and inserts into no child table.
    if (trigger.isBelow && (!has('row') || (event === 'insert' && relation.kind !== 'p'))) return [];

    const when = has('before') ? 'before' : has('instead') ? 'instead of' : 'after';
    return [{ trigger, event, when, level: has('row') ? 'row' : 'statement' }];
  });
}

/** @param stampsOn the write of a table step that fires them, whose row they may stamp */
export function walkTriggers(
  walk: Walk,
  relation: Relation,
  fired: readonly FiredTrigger[],
  context: Context,
  stampsOn?: WriteKind,
): TriggerChange {
  const changes = fired.map((one) => walkTrigger(walk, relation, one, context, stampsOn));
  return { altered: union(...changes.map((change) => change.altered)), drops: changes.some((change) => change.drops) };
}

function walkTrigger(
  walk: Walk,
  relation: Relation,
  { trigger, ...firing }: FiredTrigger,
  outer: Context,
  stampsOn: WriteKind | undefined,
): TriggerChange {
  const { transitionTables } = trigger;
  const hasRow = firing.level === 'row' && firing.when !== 'after';
  const context = descend(outer, `the trigger ${trigger.name} on ${trigger.table}`, {
    row: { relation, firing, transitionTables, names: ROW_NAMES },
    certain: outer.certain && trigger.definition === null && !trigger.isBelow,
  });

  if (trigger.isDeferred) {
    walk.defer('triggers');
    walk.note('perStatement', 'runs at the commit', context);
  }
  if (transitionTables.length > 0) walk.readsRow(relation, 'all');
  if (outer.inOwnStatement && firing.level === 'statement')
    walk.note('perStatement', 'runs once for a statement', context);
  else if (outer.inOwnStatement && transitionTables.length > 0)
    walk.note('perStatement', 'sees all rows of a statement', context);

  for (const definition of trigger.definition === null ? [] : parseStatements(walk, trigger.definition, context)) {
    const condition = { SelectStmt: { whereClause: as('CreateTrigStmt', definition)?.whenClause } };
    walkStatement(walk, condition, { ...context, isPrinted: true });
  }

  const routine = walk.catalog.routines.get(trigger.function);
  const clock =
    hasRow && stampsOn && firing.event !== 'delete' ? ({ kind: 'stamp', on: stampsOn } as const) : undefined;
  const change = routine && runFunction(walk, routine, trigger, firing, { ...context, clock });

  if (!change || !hasRow) return { altered: [], drops: false };
  return firing.event === 'delete' ? { ...change, altered: [] } : change;
}

function runFunction(
  walk: Walk,
  routine: Routine,
  trigger: Trigger,
  { event }: Firing,
  context: Context,
): TriggerChange {
  const [column = '', ...rest] = Buffer.from(trigger.arguments, 'hex').toString().split('\0');
  const builtin = routine.oid < FIRST_USER_OID ? routine.name : undefined;
  const readsRow = (columns: ColumnNames): void => context.row && walk.readsRow(context.row.relation, columns);

  if (builtin?.startsWith('tsvector_update_trigger')) {
    readsRow(rest);
    return { altered: [column], drops: false };
  }
  if (builtin === 'suppress_redundant_updates_trigger') {
    readsRow('all');
    return { altered: [], drops: true };
  }
  if (routine.extension === 'moddatetime') {
    walk.readsClock('calls moddatetime', { ...context, clock: context.clock && { ...context.clock, column } });
    return { altered: [column], drops: false };
  }

  const outline = walkRoutine(walk, routine, context);
  if (!outline) {
    // Until the parser is loaded, assuming the worst would fetch parts of the catalog that play no part.
    const isPending = routine.language === 'plpgsql' && walk.catalog.statements('') === undefined;
    return isPending ? { altered: [], drops: false } : { altered: 'all', drops: true };
  }

  const { assigned, returns } = outline;
  const replaces = assigned.has('*') || returns.has('other') || (event === 'update' && returns.has('old'));
  const passed = event === 'delete' ? 'old' : 'new';
  return { altered: replaces ? 'all' : [...assigned], drops: [...returns].some((row) => row !== passed) };
}
