import type { MessageType } from '../../definition/message-type.js';
import { isTableStep, type Step, type TableStep } from '../../definition/step.js';
import type { Column, Table, WriteKind } from '../../postgres/target/table.js';

/** A table, and the steps of one type that name it. */
export interface TableUse {
  readonly table: Table;
  readonly steps: readonly TableStep[];
}

const WRITES: Readonly<Record<TableStep['kind'], readonly WriteKind[]>> = {
  seek: [],
  insert: ['insert'],
  update: ['update'],
  delete: ['delete'],
  upsert: ['insert', 'update'],
};

/** @param tables by step slot */
export function tableUses(type: MessageType, tables: readonly (Table | undefined)[]): TableUse[] {
  const uses = new Map<number, { table: Table; steps: TableStep[] }>();

  for (const step of type.allSteps) {
    const table = tables[step.slot];
    if (!table || !isTableStep(step)) continue;

    const use = uses.get(table.oid) ?? { table, steps: [] };
    uses.set(table.oid, use);
    use.steps.push(step);
  }
  return [...uses.values()];
}

export function writesOf(step: TableStep): readonly WriteKind[] {
  return WRITES[step.kind];
}

export function isWritten(use: TableUse, kind?: WriteKind): boolean {
  return use.steps.some((step) => (kind ? writesOf(step).includes(kind) : step.kind !== 'seek'));
}

export function columnOf(table: Table, name: string): Column {
  return table.columns.find((column) => column.name === name) as Column;
}

/** Whether the step, changing a row that exists, may give one of these columns another value. */
export function mayAlter(table: Table, step: TableStep, columns: readonly string[]): boolean {
  if (step.kind !== 'update' && step.kind !== 'upsert') return false;
  if (step.before) return columns.length > 0;

  return columns.some(
    (column) =>
      columnOf(table, column).generated ||
      step.set.some(({ name }) => name === column) ||
      (step.setFrom !== undefined && !step.setFrom.except.includes(column)),
  );
}

/** Whether the step's write may change another table. What lies behind a view is not known. */
export function spreads(table: Table, step: TableStep): boolean {
  const cascades = table.foreignKeys.some(
    (key) =>
      key.parent === table.oid &&
      (step.kind === 'delete' ? key.cascadesDelete : key.cascadesUpdate && mayAlter(table, step, key.parentColumns)),
  );
  return cascades || writesOf(step).some((kind) => !table.stored || table.userCode.some(({ on }) => on.includes(kind)));
}

/** Whether some step may take these values of a row away, by deleting it or changing them. */
export function frees({ table, steps }: TableUse, columns: readonly string[]): boolean {
  return steps.some((step) => step.kind === 'delete' || mayAlter(table, step, columns));
}

export function matchesOneAtMost(table: Table, step: Exclude<TableStep, { kind: 'insert' }>): boolean {
  const equal = step.match.filter(({ operator }) => operator === 'eq').map(({ column }) => column);
  return table.indexes.some((index) => index.identifies && index.columns.every((name) => equal.includes(name ?? '')));
}

/** The slots of the top-level step that holds this one: a row may come back to any of them. */
export function spanOf(type: MessageType, step: Step): { first: number; last: number } {
  const first = type.steps.findLast(({ slot }) => slot <= step.slot)?.slot ?? 0;
  const next = type.steps.find(({ slot }) => slot > step.slot)?.slot ?? type.allSteps.length;
  return { first, last: next - 1 };
}
