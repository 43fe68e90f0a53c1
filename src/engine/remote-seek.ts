import type { RemoteSeekStep } from '../definition/step.js';

import { type Value, ValueError, type ValueObject } from '../values/value.js';
import { evaluateAll, matchAssignment, valuesAfter } from './assignments.js';
import type { Call } from './call-memory.js';
import { callBefore, endedCall } from './calls.js';
import { type Flow, TimedOut } from './requests.js';
import type { RemoteFinder, RowRun } from './row-run.js';
import { type Performed, succeeded } from './step-state.js';

/** An outage fails many lookups with one error. Once one of them has thrown it, all are made again. */
const reportedOutages = new WeakSet<Error>();

/** A seek in another database. To the driver it is a wait, like that for a script. */
export function* seekRemote(row: RowRun, step: RemoteSeekStep, tried: number): Flow<Performed> {
  let match: readonly Value[] = evaluateAll(row, step.match);
  if (step.before) {
    const given = matchAssignment(step, match);
    match = valuesAfter(given, yield* callBefore(row, step, given));
  }
  row.input.watcher?.lookup(step.match, match);

  const finder = row.program.finders?.[step.slot] as RemoteFinder;
  const find = async (): Promise<Value> => {
    const { rows, count } = await finder.find(match);
    return [count, rows];
  };
  const call = yield* endedCall(row, step, tried, match, find, isSpent);
  if (call.error instanceof Error && !(call.error instanceof ValueError || call.error instanceof TimedOut)) {
    reportedOutages.add(call.error);
  }

  const [count, rows] = call.result() as [number, ValueObject[]];
  return { state: succeeded(rows, count), wrote: false };
}

function isSpent({ error }: Call): boolean {
  return reportedOutages.has(error as Error);
}
