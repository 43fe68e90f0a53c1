import type { ChangeStep, InsertStep, MatchTerm, Named, UpsertStep } from '../definition/step.js';
import { type Formula, KEEP, type SetFormula } from '../formula/formula.js';
import { memoizeByObject } from '../util/memoize.js';
import { pairKeys } from '../values/json/loose-keys.js';
import { isObject, type Value, ValueError } from '../values/value.js';
import type { Assignment } from './requests.js';
import type { RowRun } from './row-run.js';

export const NO_ASSIGNMENT: Assignment = { columns: [], values: [] };

interface Merged {
  readonly second: readonly string[];
  readonly kept: readonly number[];
  readonly columns: readonly string[];
}

const keyColumnsOf = memoizeByObject(({ match }: UpsertStep) => match.filter(isKeyTerm).map(({ column }) => column));
const merges = new WeakMap<readonly string[], Merged>();

/** Always the same array, so that a driver can tell rows that share a statement without comparing names. */
export const assignedNames = memoizeByObject((entries: readonly Named<unknown>[]): readonly string[] =>
  entries.map(({ name }) => name),
);

export function evaluateAll<Result>(row: RowRun, entries: readonly { readonly formula: Formula<Result> }[]): Result[] {
  const values = new Array<Result>(entries.length);
  for (let index = 0; index < entries.length; index++) values[index] = entries[index]?.formula.evaluate(row) as Result;
  return values;
}

export function evaluateNamed(row: RowRun, entries: readonly Named<SetFormula>[]): Assignment {
  const columns = assignedNames(entries);
  const values = evaluateAll(row, entries);
  if (!values.includes(KEEP)) return { columns, values: values as Value[] };

  return {
    columns: columns.filter((_, index) => values[index] !== KEEP),
    values: values.filter((value) => value !== KEEP),
  };
}

/** What a step's `set` and `setFrom` write. */
export function assignmentOf(row: RowRun, step: InsertStep | ChangeStep): Assignment {
  if (step.kind === 'delete') return NO_ASSIGNMENT;

  const set = evaluateNamed(row, step.set);
  if (!step.setFrom) return set;

  const object = step.setFrom.object.evaluate(row);
  if (object === null) return set;
  if (!isObject(object)) throw new ValueError(`"setFrom" needs an object, and ${step.setFrom.object.text} is none.`);

  const left = [...step.setFrom.except, ...assignedNames(step.set)];
  const keys = pairKeys(object, row.program.facts[step.slot]?.columns ?? []);
  const columns = [...keys.keys()].filter((column) => !left.includes(column));
  return merge({ columns, values: columns.map((column) => object[keys.get(column) as string] ?? null) }, set);
}

/** The terms that say what an upsert's new row holds. */
export function isKeyTerm({ operator }: MatchTerm): boolean {
  return operator === 'eq' || operator === 'ignoreCase';
}

/** The row that an upsert inserts: its `match`, then `set`, then `setOnInsert`. */
export function insertionOf(row: RowRun, step: UpsertStep, match: readonly Value[], set: Assignment): Assignment {
  const columns = keyColumnsOf(step);

  const values = match.filter((_, index) => isKeyTerm(step.match[index] as MatchTerm));
  return merge(merge({ columns, values }, set), evaluateNamed(row, step.setOnInsert));
}

/** The second wins where both have a column. */
function merge(first: Assignment, second: Assignment): Assignment {
  if (second.columns.length === 0) return first;

  const { columns, kept } = mergedColumns(first.columns, second.columns);
  return { columns, values: second.values.concat(kept.map((index) => first.values[index] ?? null)) };
}

/** As with `assignedNames`, equal lists give the very same list. `kept` are the places in the first that the second lacks. */
function mergedColumns(first: readonly string[], second: readonly string[]): Merged {
  let merged = merges.get(first);
  if (merged?.second === second) return merged;

  const kept = first.flatMap((column, index) => (second.includes(column) ? [] : [index]));
  merged = { second, kept, columns: [...second, ...kept.map((index) => first[index] as string)] };
  merges.set(first, merged);
  return merged;
}

export function matchAssignment({ match }: Pick<ChangeStep, 'match'>, values: readonly Value[]): Assignment {
  return { columns: match.map(({ column }) => column), values };
}

/** The values of `given`, as a hook changed them. A hook sees one value for each name: the last. */
export function valuesAfter(given: Assignment, changed: Assignment): Value[] {
  return given.columns.map((name, index) => {
    const shown = index === given.columns.lastIndexOf(name);
    return (shown ? changed.values[changed.columns.indexOf(name)] : given.values[index]) ?? null;
  });
}

export function toObject({ columns, values }: Assignment): Record<string, Value> {
  return Object.fromEntries(columns.map((column, index) => [column, values[index] ?? null]));
}
