import type { MessageType } from '../definition/message-type.js';
import { isTableStep, type SqlStep, type Step, type TableStep } from '../definition/step.js';
import type { Effects, TableAccess } from '../target/effects/effects.js';
import { isOwn } from '../target/effects/effects.js';
import type { Table, WriteKind } from '../target/table.js';
import type { Catalog } from './catalog.js';
import { columnsSetBy, DOES } from './catalog.js';

/** A table, and the steps of one type whose own statements name it. */
export interface TableUse {
  readonly table: Table;
  readonly steps: readonly StepUse[];
}

/** What one step's own statement does to one table. */
export interface StepUse {
  readonly step: TableStep | SqlStep;
  readonly effects: Effects;
  readonly does: readonly ('read' | WriteKind)[];
  /** The columns of an existing row that it, or a trigger on its way, may change. */
  readonly alters: readonly string[] | 'all';
  /** For an `sql` step. */
  readonly accesses: readonly TableAccess[];
}

export function tableUses(type: MessageType, { tables, sqlTables, effects }: Catalog): TableUse[] {
  const uses = new Map<number, { table: Table; steps: StepUse[] }>();

  function add(table: Table, use: Omit<StepUse, 'alters'>, sets: StepUse['alters']): void {
    const { update: altered } = use.effects.altered;
    const generated = table.columns.filter((column) => column.generated).map(({ name }) => name);
    const alters = sets === 'all' || altered === 'all' ? 'all' : [...sets, ...altered, ...generated];

    if (!uses.has(table.oid)) uses.set(table.oid, { table, steps: [] });
    uses.get(table.oid)?.steps.push({ ...use, alters: use.does.includes('update') ? alters : [] });
  }

  for (const step of type.allSteps) {
    const own = effects[step.slot] as Effects;
    if (isTableStep(step)) {
      const table = tables[step.slot] as Table;
      add(table, { step, effects: own, does: DOES[step.kind], accesses: [] }, columnsSetBy(step, table));
    } else if (step.kind === 'sql' && !step.independent) {
      for (const table of sqlTables) {
        const accesses = own.accesses.filter((access) => access.table === table.oid && isOwn(access));
        const does = accesses.map(({ kind }) => kind as 'read' | WriteKind);
        const sets = accesses.filter(({ kind }) => kind === 'update').map(({ columns }) => columns);
        if (does.length > 0)
          add(table, { step, effects: own, does, accesses }, sets.includes('all') ? 'all' : sets.flat());
      }
    }
  }
  return [...uses.values()];
}

export function isWritten(use: TableUse, kind?: WriteKind): boolean {
  return use.steps.some(({ does }) => (kind ? does.includes(kind) : does.some((each) => each !== 'read')));
}

/** Whether the step, changing a row that exists, may give one of these columns another value. */
export function mayAlter({ alters }: StepUse, columns: readonly string[] | 'all'): boolean {
  return overlap(alters, columns);
}

export function overlap(some: readonly string[] | 'all', others: readonly string[] | 'all'): boolean {
  if (some === 'all' || others === 'all') return some.length > 0 && others.length > 0;
  return some.some((column) => others.includes(column));
}

/** Whether some step may take these values of a row away, by deleting it or changing them. */
export function frees({ steps }: TableUse, columns: readonly string[]): boolean {
  return steps.some((use) => use.does.includes('delete') || mayAlter(use, columns));
}

export function matchesOneAtMost(table: Table, step: Exclude<TableStep, { kind: 'insert' }>): boolean {
  const equal = step.match.filter(({ operator }) => operator === 'eq').map(({ column }) => column);
  return table.indexes.some((index) => index.identifies && index.columns.every((name) => equal.includes(name ?? '')));
}

/** The last slot of the top-level step that holds this one: a row may come back to any slot within that. */
export function endOfSpan(type: MessageType, step: Step): number {
  return (type.steps.find(({ slot }) => slot > step.slot)?.slot ?? type.allSteps.length) - 1;
}
