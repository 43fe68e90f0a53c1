import type { UseStep } from '../definition/step.js';
import type { Formula } from '../formula/formula.js';
import type { Value } from '../values/value.js';
import { toObject } from './assignments.js';
import { callMemoryOf } from './call-memory.js';
import type { RowRun, StepVisit } from './row-run.js';

/** Computes the parameters of shared steps. One such as `UUID()` keeps the value that an earlier attempt committed. */
export function passParams(row: RowRun, step: UseStep): void {
  const { iteration, backwardJumps, input } = row;

  const values = step.params.map(({ name, slot, formula }) => {
    if (!formula.reads.volatile) return formula.evaluate(row);

    const key = `${step.name}.${name}@${iteration}#${backwardJumps}`;
    const recorded = input.recorded?.variables.get(key);
    const value = recorded === undefined ? volatileValue(row, key, formula) : recorded;
    row.locals[slot] = value;
    row.volatileParams ??= [];
    row.volatileParams.push({ key, value, slot, iteration });
    return value;
  });
  input.watcher?.sends({ params: toObject({ columns: step.params.map(({ name }) => name), values }) });
}

/** A call may have been given the value in an earlier run of the row, and is not to be made again with another. */
function volatileValue(row: RowRun, key: string, formula: Formula): Value {
  const { steps, locals } = formula.reads;
  if (steps.size > 0 || (locals.size > 0 && row.iteration !== '')) return formula.evaluate(row);

  const { variables } = callMemoryOf(row.input.source);
  const place = `${row.message.attempt} ${key}`;
  if (!variables.has(place)) variables.set(place, formula.evaluate(row));
  return variables.get(place) as Value;
}

/** The volatile parameters that these visits read, by their keys among the journal's variables. */
export function paramsReadBy({ volatileParams }: RowRun, visits: Iterable<StepVisit>): [string, Value][] {
  if (!volatileParams) return [];

  const read = new Set<string>();
  for (const { step, iteration } of visits) {
    for (const slot of step.reads.locals.keys()) {
      // The visit may be within a loop of the shared steps' own.
      let place = '';
      for (const part of iteration.split('/')) {
        place += `${part}/`;
        read.add(`${slot} ${place}`);
      }
    }
  }
  return volatileParams.flatMap(({ key, value, slot, iteration }) =>
    read.has(`${slot} ${iteration}/`) ? [[key, value]] : [],
  );
}
