import type { TableStep } from '../definition/step.js';
import type { Operation } from '../engine/requests.js';
import { type Statement, statement } from '../postgres/connection.js';
import type { ColumnCodec } from '../target/codecs/column-codec.js';
import type { PartitionRanges } from '../target/partition-ranges.js';
import {
  changeText,
  type Form,
  findText,
  identityWidth,
  insertText,
  type Lookup,
  takesValue,
} from '../target/statements.js';
import type { Column, Table } from '../target/table.js';
import { columnOf } from '../target/table.js';
import { ValueError } from '../values/value.js';

export type ShapeKind = Exclude<Operation['kind'], 'sql'>;

/** What a table step's statements are made from. */
export interface ShapedStep {
  readonly step: TableStep;
  readonly table: Table;
  readonly codecs: ReadonlyMap<string, ColumnCodec>;
  readonly lookup: Lookup | undefined;
  /** What a `find` gives, and what a write gives. Both begin with the columns of the table's keys. */
  readonly found: Returned;
  readonly written: Returned;
  /** The columns whose default, the transaction's time, Rowgate replaces with a time for each row. */
  readonly clockColumns: readonly Column[];
  /** Set where the term at this place in the lookup tells which range of the table's partitions a row is in. */
  readonly routing: { readonly ranges: PartitionRanges; readonly term: number } | undefined;
}

export interface Returned {
  readonly columns: readonly Column[];
  /** Those that formulas read, with their place among `columns`. */
  readonly read: readonly { readonly name: string; readonly index: number; readonly codec: ColumnCodec }[];
}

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
  /** The same, for rows that are all in one of the ranges of `routing`. */
  readonly inRange?: (range: number) => Shape;
}

/** `setFrom` and `KEEP()` can give a step any number of shapes. Past this many, they are not kept prepared. */
const MOST_PREPARED = 64;
const MOST_KEPT = 2000;

/** The shapes of one table step, each made when a row first needs it. */
export class Shapes {
  private readonly byList: Record<ShapeKind, WeakMap<readonly string[], Shape>> = {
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

  of(kind: ShapeKind, columns: readonly string[]): Shape {
    const same = this.byList[kind].get(columns);
    if (same) return same;

    const names = `${kind}\0${columns.join('\0')}`;
    if (this.byNames.size >= MOST_KEPT) this.byNames.clear();
    const shape = this.byNames.get(names) ?? this.make(kind, columns);

    this.byNames.set(names, shape);
    this.byList[kind].set(columns, shape);
    return shape;
  }

  private make(kind: ShapeKind, names: readonly string[]): Shape {
    const { table, codecs, routing } = this.plan;
    const unknown = names.find((name) => !codecs.has(name));
    if (unknown !== undefined) throw new ValueError(`${table.name} has no column "${unknown}".`, '42703');

    const isKept = this.made++ < MOST_PREPARED;
    const shape = this.write(kind, names, isKept);
    if (!routing || kind === 'insert') return shape;

    const byRange: Shape[] = [];
    const inRange = (range: number): Shape => {
      byRange[range] ??= this.write(kind, names, isKept, routing.ranges.condition(range));
      return byRange[range];
    };
    return { ...shape, inRange };
  }

  private write(kind: ShapeKind, names: readonly string[], isKept: boolean, within?: string): Shape {
    const { table, step, codecs, lookup, found, written, clockColumns } = this.plan;

    const columns = names.map((name) => columnOf(table, name));
    const timed = kind === 'insert' ? clockColumns.filter((column) => !columns.includes(column)) : [];
    const terms = repeatsMatch(this.plan, kind) ? (lookup?.terms ?? []) : [];
    const change = { terms, found: kind === 'changeFound', set: step.kind === 'delete' ? undefined : columns, within };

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
    const find = { ...(lookup as Lookup), within };
    const locksApart = find.lock && table.mayLock && table.hasPolicies;
    const locking = locksApart ? shapeWith((form) => findText(table, find, [], form)) : undefined;
    const lock = find.lock && !locksApart;
    return { ...shapeWith((form) => findText(table, { ...find, lock }, found.columns, form)), locking };
  }
}

/** A locked row is reached by its place alone. */
export function repeatsMatch({ table }: ShapedStep, kind: ShapeKind): boolean {
  return kind !== 'insert' && !(kind === 'changeFound' && table.mayLock);
}
