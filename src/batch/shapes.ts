import { isKeyTerm, namesOf } from '../engine/assignments.js';
import type { Operation } from '../engine/requests.js';
import { type Statement, statement } from '../postgres/connection.js';
import type { ColumnCodec } from '../postgres/target/column-codec.js';
import {
  changeText,
  type Form,
  findText,
  identityWidth,
  insertText,
  type Lookup,
  takesValue,
} from '../postgres/target/statements.js';
import { ValueError } from '../values/value.js';
import type { Plan, TablePlan } from './plan/plan.js';
import { columnOf } from './plan/table-use.js';

type Kind = Exclude<Operation['kind'], 'sql'>;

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
}

/** `setFrom` and `KEEP()` can give a step any number of shapes. Past this many, they are not kept prepared. */
const MOST_PREPARED = 64;
const MOST_KEPT = 2000;

interface Known {
  readonly byList: Record<Kind, WeakMap<readonly string[], Shape>>;
  readonly byNames: Map<string, Shape>;
  made: number;
}

const known = new WeakMap<TablePlan, Known>();

export function shapeOf(step: TablePlan, plan: Plan, kind: Kind, columns: readonly string[]): Shape {
  let shapes = known.get(step);
  if (!shapes) {
    const byList = {
      find: new WeakMap(),
      insert: new WeakMap(),
      changeMatches: new WeakMap(),
      changeFound: new WeakMap(),
    };
    shapes = { byList, byNames: new Map(), made: 0 };
    known.set(step, shapes);
  }

  const same = shapes.byList[kind].get(columns);
  if (same) return same;

  const names = `${kind}\0${columns.join('\0')}`;
  if (shapes.byNames.size >= MOST_KEPT) shapes.byNames.clear();
  const shape =
    shapes.byNames.get(names) ?? makeShape(step, kind, columns, shapes.made++ < MOST_PREPARED ? plan.epoch : undefined);

  shapes.byNames.set(names, shape);
  shapes.byList[kind].set(columns, shape);
  return shape;
}

/** A locked row is reached by its place alone. */
export function repeatsMatch({ table }: TablePlan, kind: Kind): boolean {
  return kind !== 'insert' && !(kind === 'changeFound' && table.mayLock);
}

function makeShape(plan: TablePlan, kind: Kind, names: readonly string[], epoch: string | undefined): Shape {
  const { table, step } = plan;
  const unknown = names.find((name) => !plan.codecs.has(name));
  if (unknown !== undefined) throw new ValueError(`${table.name} has no column "${unknown}".`, '42703');

  const columns = names.map((name) => columnOf(table, name));
  const terms = repeatsMatch(plan, kind) ? (plan.lookup?.terms ?? []) : [];
  const found = kind === 'changeFound';
  const change = { terms, found, set: step.kind === 'delete' ? undefined : columns };

  const textFor = (form: Form): string => {
    if (kind === 'find') return findText(table, plan.lookup as Lookup, plan.found.columns, form);
    if (kind === 'insert') return insertText(table, columns, plan.written.columns, form);
    return changeText(table, change, plan.written.columns, form);
  };
  const prepared = (text: string): Statement => (epoch === undefined ? { name: '', text } : statement(text, epoch));

  return {
    kind,
    statement: prepared(textFor('many')),
    single: prepared(textFor('single')),
    width: terms.filter(takesValue).length + (found ? identityWidth(table) : 0) + names.length,
    columns: names,
    codecs: names.map((name) => plan.codecs.get(name) as ColumnCodec),
  };
}

/** The statements of a step whose rows keep no column and have no `setFrom`. */
export function usualStatements(stepPlan: TablePlan, plan: Plan): Shape[] {
  const { step } = stepPlan;
  const shape = (kind: Kind, columns: readonly string[] = []): Shape => shapeOf(stepPlan, plan, kind, columns);
  if (step.kind === 'seek') return [shape('find')];

  const set = step.kind === 'delete' ? [] : namesOf(step.set);
  if (step.kind === 'insert') return [shape('insert', set)];

  const writes = step.kind === 'delete' || set.length > 0;
  const direct = writes && plan.tables[step.slot]?.changesDirectly;
  const shapes = direct
    ? [shape('changeMatches', set)]
    : [shape('find'), ...(writes ? [shape('changeFound', set)] : [])];
  if (step.kind !== 'upsert') return shapes;

  const keys = step.match.filter(isKeyTerm).map(({ column }) => column);
  return [...shapes, shape('insert', [...new Set([...namesOf(step.setOnInsert), ...set, ...keys])])];
}
