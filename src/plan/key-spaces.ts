import type { MessageType } from '../definition/message-type.js';
import type { Step } from '../definition/step.js';
import type { TableAccess } from '../target/effects/effects.js';
import { takesValue } from '../target/statements.js';
import { type Column, columnOf, type ForeignKey } from '../target/table.js';
import { type Coarsen, coarsenFor, isStoredAsGiven } from './key-forms.js';
import type { KeyForm, Reason, StepOrder, Touch } from './plan.js';
import { endOfSpan, frees, isWritten, mayAlter, overlap, type StepUse, type TableUse } from './table-use.js';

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

/** The keys through which the rows of a batch can affect each other: lookups, unique indexes, foreign keys. */
export class KeySpaces {
  /** The `sql` steps whose parameters do not tell which keys they touch. */
  readonly reasons: Reason[] = [];

  private readonly written: readonly TableUse[];
  private readonly members = new Map<TableUse, Membership[]>();
  private readonly lookups = new Map<StepUse, KeyForm>();
  private readonly orders = new Map<Step, StepOrder>();
  private spaces = 0;

  constructor(
    private readonly type: MessageType,
    uses: readonly TableUse[],
  ) {
    this.written = uses.filter((use) => isWritten(use));

    for (const use of this.written) this.members.set(use, this.ownSpaces(use));
    for (const parent of this.written) {
      for (const key of parent.table.foreignKeys) if (key.parent === parent.table.oid) this.addForeignKey(parent, key);
    }
    for (const use of this.written) for (const step of use.steps) this.addOrder(use, step);
  }

  orderOf(step: Step): StepOrder | undefined {
    return this.orders.get(step);
  }

  tablesWithSeveralLookups(): TableUse[] {
    return this.written.filter(
      ({ steps }) => new Set(steps.flatMap((step) => this.lookups.get(step)?.space ?? [])).size > 1,
    );
  }

  /** The columns that a write of this table must return, so that its keys are known. */
  keyColumns(use: TableUse): Column[] {
    return [...new Set(this.members.get(use)?.flatMap(({ parts }) => parts.map(({ column }) => column)))];
  }

  /** The step must see a row before it changes it, to learn the keys that the row gives up. */
  losesKeys(use: TableUse, step: StepUse): boolean {
    return this.members.get(use)?.some((member) => member.loses && moves(step, member)) ?? false;
  }

  private ownSpaces(use: TableUse): Membership[] {
    const own: Membership[] = [];

    for (const step of use.steps.filter(({ does }) => does.includes('read'))) {
      const parts = lookupParts(use, step);
      let space = own.find((member) => sameParts(member.parts, parts))?.space;
      if (space === undefined) {
        space = this.spaces++;
        own.push({ space, parts, gains: 'write', loses: 'write', dependsOn: undefined });
      }
      this.lookups.set(step, { space, parts });
    }

    // Taking a unique value fails or not, depending on who has given it up.
    for (const index of use.table.indexes.filter(({ plain, reads }) => plain && frees(use, reads))) {
      const parts = index.columns.flatMap((name) => partOf(columnOf(use.table, name as string)));
      own.push({ space: this.spaces++, parts, gains: 'read', loses: 'write', dependsOn: index.reads });
    }
    return own;
  }

  private addForeignKey(parent: TableUse, key: ForeignKey): void {
    const child = this.written.find(({ table }) => table.oid === key.child);
    const freed = frees(parent, key.parentColumns);
    // A table that refers to itself is batched only where the type does not use that reference.
    if (!child || child === parent || !(freed || isWritten(parent, 'insert'))) return;

    const pairs = key.parentColumns
      .map((name, index) => [
        ...partOf(columnOf(parent.table, name)),
        ...partOf(columnOf(child.table, key.childColumns[index] as string)),
      ])
      .filter((pair): pair is [Part, Part] => pair.length === 2 && pair[0]?.coarsen === pair[1]?.coarsen);

    const space = this.spaces++;
    const [above, below] = [pairs.map((pair) => pair[0]), pairs.map((pair) => pair[1])];
    const loses = freed ? 'read' : undefined;
    this.members
      .get(parent)
      ?.push({ space, parts: above, gains: 'write', loses: 'write', dependsOn: key.parentColumns });
    this.members.get(child)?.push({ space, parts: below, gains: 'read', loses, dependsOn: key.childColumns });
  }

  private addOrder(use: TableUse, step: StepUse): void {
    const own = this.members.get(use) as Membership[];
    if (own.length === 0) return;

    const lookup = this.lookups.get(step);
    const isRepeated = step.does.filter((kind) => kind === 'read').length > 1;
    if (this.orders.has(step.step) || isRepeated)
      this.refuse(step, 'reaches tables that the type writes in several ways');
    else if (step.step.kind === 'sql' && lookup?.parts.length === 0) {
      this.refuse(step, `looks at rows of ${use.table.name} that no parameter picks out`);
    }

    const changes = step.does.includes('update') || step.does.includes('delete');
    this.orders.set(step.step, {
      table: this.written.indexOf(use),
      lastSlot: this.lastSlotOf(use),
      lookup,
      claimsAhead: lookup !== undefined && !this.isReachedInOrder(use, step),
      onInsert: step.does.includes('insert') ? own.flatMap((member) => this.touch(use, step, member, 'inserted')) : [],
      onChange: changes ? own.flatMap((member) => this.onChange(use, step, member)) : [],
    });
  }

  private onChange(use: TableUse, step: StepUse, member: Membership): Touch[] {
    const touch = (row: 'old' | 'new') => this.touch(use, step, member, row);

    if (step.does.includes('delete')) return touch('old');
    if (moves(step, member)) return [...touch('old'), ...touch('new')];
    return member.dependsOn ? [] : touch('new');
  }

  private touch(use: TableUse, step: StepUse, member: Membership, row: 'old' | 'new' | 'inserted'): Touch[] {
    const of = row === 'old' ? 'old' : 'new';
    const access = of === 'new' ? member.gains : member.loses;
    if (!access) return [];

    if (step.step.kind !== 'sql') {
      const parts = member.parts.map((part) => ({ ...part, index: this.keyColumns(use).indexOf(part.column) }));
      return [{ space: member.space, parts, access, of }];
    }

    // The user's statement returns what it likes, so its keys must show in its parameters.
    const { values } = step.accesses.find(({ kind }) => kind === (row === 'inserted' ? 'insert' : 'read')) ?? {};
    const changed = row === 'inserted' ? step.effects.altered.insert : row === 'new' ? step.alters : [];
    const names = member.parts.map(({ column }) => column.name);
    if (names.some((name) => values?.get(name)?.kind === 'generated') && !overlap(changed, names)) return [];

    const parts = member.parts.flatMap((part) => withParameter(part, values));
    if (parts.length < names.length || overlap(changed, names)) {
      this.refuse(step, `writes rows of ${use.table.name} whose ${names.join(' and ')} no parameter gives`);
    }
    return [{ space: member.space, parts, access, of }];
  }

  private refuse({ step }: StepUse, what: string): void {
    if (!this.reasons.some((reason) => reason.step === step)) this.reasons.push({ step, what, path: [] });
  }

  private lastSlotOf({ steps }: TableUse): number {
    return Math.max(...steps.map(({ step }) => endOfSpan(this.type, step)));
  }

  /** All rows arrive together at the first step on a table, unless it lies in a loop or amid the steps on another. */
  private isReachedInOrder(use: TableUse, own: StepUse): boolean {
    const { slot } = own.step;
    if (use.steps[0] !== own || !this.type.steps.includes(own.step)) return false;

    return !this.written.some(
      (other) => other !== use && (other.steps[0] as StepUse).step.slot < slot && slot < this.lastSlotOf(other),
    );
  }
}

function moves(step: StepUse, member: Membership): boolean {
  return mayAlter(step, member.dependsOn ?? member.parts.map(({ column }) => column.name));
}

function partOf(column: Column): Part[] {
  const coarsen = coarsenFor(column);
  return coarsen ? [{ column, coarsen }] : [];
}

function withParameter(part: Part, values: TableAccess['values']): KeyForm['parts'] {
  const origin = values?.get(part.column.name);
  return origin?.kind === 'parameter' && isStoredAsGiven(part.column) ? [{ ...part, index: origin.index }] : [];
}

/** In the order of the table's columns. */
function lookupParts({ table }: TableUse, { step, accesses }: StepUse): KeyForm['parts'] {
  if (step.kind === 'sql') {
    const { values } = accesses.find(({ kind }) => kind === 'read') ?? {};
    return table.columns.flatMap(partOf).flatMap((part) => withParameter(part, values));
  }
  return ('match' in step ? step.match : [])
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
