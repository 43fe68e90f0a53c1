import type { RemoteSeekStep } from '../definition/step.js';
import { stringifyJson } from '../values/json/json.js';
import type { Value } from '../values/value.js';
import { evaluateAll, matchAssignment, valuesAfter } from './assignments.js';
import { callBefore } from './calls.js';
import { type Flow, type Reply, TimedOut } from './requests.js';
import type { RemoteFinder, RowRun } from './row-run.js';
import { type Performed, succeeded } from './step-state.js';

/** A seek in another database. To the driver it is a wait, like that for a script. */
export function* seekRemote(row: RowRun, step: RemoteSeekStep): Flow<Performed> {
  let match: readonly Value[] = evaluateAll(row, step.match);
  if (step.before) {
    const given = matchAssignment(step, match);
    match = valuesAfter(given, yield* callBefore(row, step, given));
  }
  row.input.watcher?.lookup(step.match, match);

  // A batch runs its rows again around one that fails, and may by then hold locks.
  row.input.source.lookups ??= new Map();
  const { lookups } = row.input.source;
  const key = `${step.slot}${row.iteration}#${row.backwardJumps} ${stringifyJson(match)}`;
  const finder = row.program.finders?.[step.slot] as RemoteFinder;
  const finding = lookups.get(key) ?? finder.find(match);
  lookups.set(key, finding);

  let reply: Reply | undefined;
  let failure: unknown;
  const until = (finding as Promise<Reply>).then(
    (found) => {
      reply = found;
    },
    (error: unknown) => {
      failure = error;
      // A timeout may end the transaction, and is then reported by the next.
      if (!(error instanceof TimedOut)) lookups.delete(key);
    },
  );

  yield { kind: 'wait', step, until };
  if (!reply) throw failure;
  return { state: succeeded(reply.rows, reply.count), wrote: false };
}
