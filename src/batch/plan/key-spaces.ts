import type { MessageType } from '../../definition/message-type.js';
import { isChange, type TableStep } from '../../definition/step.js';
import { takesValue } from '../../postgres/target/statements.js';
import type { Column } from '../../postgres/target/table.js';
import { type Coarsen, coarsenFor } from './key-forms.js';
import type { KeyForm, StepOrder, Touch } from './plan.js';
import { columnOf, frees, isWritten, mayAlter, spanOf, type TableUse, writesOf } from './table-use.js';

type Access = Touch['access'];

interface Part {
  readonly column: Column;
  readonly coarsen: Coarsen;
}

/** How one table's rows count in one space. */
interface Membership {
  readonly space: number;
  readonly parts: readonly Part[];
  /** What a row does to a key when it comes to have it, and when it ceases to. */
  readonly gains: Access;
  readonly loses: Access | undefined;
  /** An update that alters none of these leaves the key alone. Undefined where every update counts. */
  readonly dependsOn: readonly string[] | undefined;
}

export interface KeySpaces {
  /** The columns that a write of this table must return, so that its keys are known. */
  keyColumns(use: TableUse): readonly Column[];
  orderOf(use: TableUse, step: TableStep): StepOrder | undefined;
  /** The step must see a row before it changes it, to learn the keys that the row gives up. */
  losesKeys(use: TableUse, step: TableStep): boolean;
}

/** Finds the keys through which the rows of a batch can affect each other: lookups, unique indexes, foreign keys. */
export function keySpaces(type: MessageType, uses: readonly TableUse[]): KeySpaces {
  const written = uses.filter((use) => isWritten(use));
  const members = new Map<TableUse, Membership[]>(written.map((use) => [use, []]));
  const lookups = new Map<TableStep, KeyForm>();
  let spaces = 0;

  for (const use of written) {
    const own = members.get(use) as Membership[];

    for (const step of use.steps) {
      if (step.kind === 'insert') continue;

      const parts = lookupParts(use, step);
      const space = own.find((member) => sameParts(member.parts, parts))?.space ?? spaces++;
      if (!own.some((member) => member.space === space)) {
        own.push({ space, parts, gains: 'write', loses: 'write', dependsOn: undefined });
      }
      lookups.set(step, { space, parts });
    }

    // Taking a unique value fails or not, depending on who has given it up.
    for (const index of use.table.indexes.filter(({ plain, reads }) => plain && frees(use, reads))) {
      const parts = index.columns.flatMap((name) => partOf(columnOf(use.table, name as string)));
      own.push({ space: spaces++, parts, gains: 'read', loses: 'write', dependsOn: index.reads });
    }
  }

  for (const parent of written) {
    for (const key of parent.table.foreignKeys.filter((candidate) => candidate.parent === parent.table.oid)) {
      const child = written.find(({ table }) => table.oid === key.child);
      const freed = frees(parent, key.parentColumns);
      if (!child || !(freed || isWritten(parent, 'insert'))) continue;

      const pairs = key.parentColumns
        .map((name, index) => [
          ...partOf(columnOf(parent.table, name)),
          ...partOf(columnOf(child.table, key.childColumns[index] as string)),
        ])
        .filter((pair): pair is [Part, Part] => pair.length === 2 && pair[0]?.coarsen === pair[1]?.coarsen);

      const space = spaces++;
      const [above, below] = [pairs.map((pair) => pair[0]), pairs.map((pair) => pair[1])];
      const loses = freed ? 'read' : undefined;
      members.get(parent)?.push({ space, parts: above, gains: 'write', loses: 'write', dependsOn: key.parentColumns });
      members.get(child)?.push({ space, parts: below, gains: 'read', loses, dependsOn: key.childColumns });
    }
  }

  const keyColumns = (use: TableUse): Column[] => [
    ...new Set(members.get(use)?.flatMap(({ parts }) => parts.map(({ column }) => column))),
  ];

  const touch = (use: TableUse, member: Membership, of: Touch['of']): Touch[] => {
    const access = of === 'new' ? member.gains : member.loses;
    const parts = member.parts.map((part) => ({ ...part, index: keyColumns(use).indexOf(part.column) }));
    return access ? [{ space: member.space, parts, access, of }] : [];
  };

  const moves = (use: TableUse, step: TableStep, member: Membership): boolean =>
    mayAlter(use.table, step, member.dependsOn ?? member.parts.map(({ column }) => column.name));

  const onChange = (use: TableUse, step: TableStep, member: Membership): Touch[] => {
    if (step.kind === 'delete') return touch(use, member, 'old');
    if (moves(use, step, member)) return [...touch(use, member, 'old'), ...touch(use, member, 'new')];
    return member.dependsOn ? [] : touch(use, member, 'new');
  };

  return {
    keyColumns,
    losesKeys: (use, step) => members.get(use)?.some((member) => member.loses && moves(use, step, member)) ?? false,

    orderOf(use, step) {
      const own = members.get(use);
      if (!own?.length) return undefined;

      return {
        table: written.indexOf(use),
        lastSlot: lastSlotOf(type, use),
        lookup: lookups.get(step),
        claimsAhead: lookups.has(step) && !reachedInOrder(type, written, use, step),
        onInsert: writesOf(step).includes('insert') ? own.flatMap((member) => touch(use, member, 'new')) : [],
        onChange: isChange(step) ? own.flatMap((member) => onChange(use, step, member)) : [],
      };
    },
  };
}

function partOf(column: Column): Part[] {
  const coarsen = coarsenFor(column);
  return coarsen ? [{ column, coarsen }] : [];
}

function lookupParts({ table }: TableUse, step: Exclude<TableStep, { kind: 'insert' }>): (Part & { index: number })[] {
  return step.match
    .filter(takesValue)
    .flatMap((term, index) => {
      const column = columnOf(table, term.column);
      const coarsen = coarsenFor(column, term.operator);
      return coarsen ? [{ column, coarsen, index }] : [];
    })
    .sort((a, b) => table.columns.indexOf(a.column) - table.columns.indexOf(b.column));
}

function sameParts(a: readonly Part[], b: readonly Part[]): boolean {
  return (
    a.length === b.length &&
    a.every(({ column, coarsen }, at) => column === b[at]?.column && coarsen === b[at]?.coarsen)
  );
}

function lastSlotOf(type: MessageType, { steps }: TableUse): number {
  return Math.max(...steps.map((step) => spanOf(type, step).last));
}

/** All rows arrive together at the first step on a table, unless it lies in a loop or amid the steps on another. */
function reachedInOrder(type: MessageType, written: readonly TableUse[], use: TableUse, step: TableStep): boolean {
  if (use.steps[0] !== step || !type.steps.includes(step)) return false;

  return !written.some(
    (other) => other !== use && (other.steps[0] as TableStep).slot < step.slot && step.slot < lastSlotOf(type, other),
  );
}
