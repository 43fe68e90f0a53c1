import { assignedNames, isKeyTerm } from '../engine/assignments.js';
import type { Operation } from '../engine/requests.js';
import { type Statement, statement } from '../postgres/connection.js';
import type { ColumnCodec } from '../target/codecs/column-codec.js';
import {
  changeText,
  type Form,
  findText,
  identityWidth,
  insertText,
  type Lookup,
  takesValue,
} from '../target/statements.js';
import { columnOf } from '../target/table.js';
import { ValueError } from '../values/value.js';
import type { Plan, TablePlan } from './plan.js';

type Kind = Exclude<Operation['kind'], 'sql'>;
type ShapedStep = Pick<TablePlan, 'step' | 'table' | 'codecs' | 'lookup' | 'found' | 'written' | 'clockColumns'>;

/** A statement that the rows of a batch can share: one step, one kind of operation, one list of columns. */
export interface Shape {
  readonly kind: Operation['kind'];
  readonly statement: Statement;
  /** The same, for one row. */
  readonly single: Statement;
  /** How many values each row gives it. */
  readonly width: number;
  /** The columns that it sets. Their values are a row's last. */
  readonly columns: readonly string[];
  readonly codecs: readonly ColumnCodec[];
  /** A row's first value is how many microseconds its time lies after the transaction's. */
  readonly takesTime?: boolean;
  /** Goes first, with the same values, to lock the rows that the lookup will find. */
  readonly locking?: Shape | undefined;
}

/** `setFrom` and `KEEP()` can give a step any number of shapes. Past this many, they are not kept prepared. */
const MOST_PREPARED = 64;
const MOST_KEPT = 2000;

/** The shapes of one table step, each made when a row first needs it. */
export class Shapes {
  private readonly byList: Record<Kind, WeakMap<readonly string[], Shape>> = {
    find: new WeakMap(),
    insert: new WeakMap(),
    changeMatches: new WeakMap(),
    changeFound: new WeakMap(),
  };
  private readonly byNames = new Map<string, Shape>();
  private made = 0;

  /** @param epoch changes whenever the catalog does */
  constructor(
    private readonly plan: ShapedStep,
    private readonly epoch: string,
  ) {}

  of(kind: Kind, columns: readonly string[]): Shape {
    const same = this.byList[kind].get(columns);
    if (same) return same;

    const names = `${kind}\0${columns.join('\0')}`;
    if (this.byNames.size >= MOST_KEPT) this.byNames.clear();
    const shape = this.byNames.get(names) ?? this.make(kind, columns);

    this.byNames.set(names, shape);
    this.byList[kind].set(columns, shape);
    return shape;
  }

  private make(kind: Kind, names: readonly string[]): Shape {
    const { table, step, codecs, lookup, found, written, clockColumns } = this.plan;
    const unknown = names.find((name) => !codecs.has(name));
    if (unknown !== undefined) throw new ValueError(`${table.name} has no column "${unknown}".`, '42703');

    const columns = names.map((name) => columnOf(table, name));
    const timed = kind === 'insert' ? clockColumns.filter((column) => !columns.includes(column)) : [];
    const terms = repeatsMatch(this.plan, kind) ? (lookup?.terms ?? []) : [];
    const change = { terms, found: kind === 'changeFound', set: step.kind === 'delete' ? undefined : columns };

    const isKept = this.made++ < MOST_PREPARED;
    const prepared = (text: string): Statement => (isKept ? statement(text, this.epoch) : { name: '', text });
    const shapeWith = (textFor: (form: Form) => string): Shape => ({
      kind,
      statement: prepared(textFor('many')),
      single: prepared(textFor('single')),
      width:
        terms.filter(takesValue).length +
        (change.found ? identityWidth(table) : Math.min(timed.length, 1)) +
        names.length,
      columns: names,
      codecs: names.map((name) => codecs.get(name) as ColumnCodec),
      takesTime: timed.length > 0,
    });

    if (kind === 'insert') return shapeWith((form) => insertText(table, columns, written.columns, form, timed));
    if (kind !== 'find') return shapeWith((form) => changeText(table, change, written.columns, form));

    // A locking clause also applies the table's UPDATE policy, and so would hide rows that a plain lookup finds.
    const find = lookup as Lookup;
    const locksApart = find.lock && table.mayLock && table.hasPolicies;
    const locking = locksApart ? shapeWith((form) => findText(table, find, [], form)) : undefined;
    const lock = find.lock && !locksApart;
    return { ...shapeWith((form) => findText(table, { ...find, lock }, found.columns, form)), locking };
  }
}

/** A locked row is reached by its place alone. */
export function repeatsMatch({ table }: ShapedStep, kind: Kind): boolean {
  return kind !== 'insert' && !(kind === 'changeFound' && table.mayLock);
}

/** The shapes of a step whose rows keep no column and have no `setFrom`. */
export function usualShapes(plan: Plan, { step, shapes }: TablePlan): Shape[] {
  const shape = (kind: Kind, columns: readonly string[] = []): Shape => shapes.of(kind, columns);
  if (step.kind === 'seek') return [shape('find')];

  const set = step.kind === 'delete' ? [] : assignedNames(step.set);
  if (step.kind === 'insert') return [shape('insert', set)];

  const writes = step.kind === 'delete' || set.length > 0;
  const direct = writes && plan.facts[step.slot]?.changesDirectly;
  const changes = direct
    ? [shape('changeMatches', set)]
    : [shape('find'), ...(writes ? [shape('changeFound', set)] : [])];
  if (step.kind !== 'upsert') return changes;

  const keys = step.match.filter(isKeyTerm).map(({ column }) => column);
  return [...changes, shape('insert', [...new Set([...assignedNames(step.setOnInsert), ...set, ...keys])])];
}
