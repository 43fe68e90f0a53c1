import type { CallContext } from '../definition/extensions.js';
import type { ScriptStep, Step } from '../definition/step.js';
import { errorText } from '../errors/error-text.js';
import type { StepState } from '../formula/formula.js';
import { stringifyJson } from '../values/json/json.js';
import { fromNative } from '../values/json/native.js';
import { isList, isObject } from '../values/kinds.js';
import { type Value, ValueError, type ValueObject } from '../values/value.js';
import { toObject } from './assignments.js';
import { type Assignment, type Flow, TimedOut } from './requests.js';
import type { RowRun } from './row-run.js';

/** Runs a `script` step, and gives what it returned as rows. */
export function* callScript(row: RowRun, step: ScriptStep, assignment: Assignment): Flow<ValueObject[]> {
  const params = toObject(assignment);
  row.input.watcher?.script(params);
  const call = `${step.slot}${row.iteration}#${row.backwardJumps} ${stringifyJson(params)}`;

  // A batch runs its rows again around one that fails. Their scripts need not wait a second time.
  row.input.source.callResults ??= new Map();
  const results = row.input.source.callResults;
  const running = results.get(call) ?? start(() => step.script(params, contextOf(row, step))).then(fromNative);
  results.set(call, running);

  try {
    const result = yield* waitFor(row, step, `The script "${step.scriptName}"`, running);
    const rows = result === null ? [] : isList(result) ? result : [result];
    return rows.map((found) => (isObject(found) ? found : { value: found }));
  } catch (error) {
    results.delete(call);
    throw error;
  }
}

/** The step's values, as its `before` hook leaves them. */
export function* callBefore(row: RowRun, step: Step, assignment: Assignment): Flow<Assignment> {
  const { before } = step;
  if (!before) return assignment;

  const values = toObject(assignment);
  const changed = yield* callHook(row, step, 'before', values, () => before(values, contextOf(row, step)));
  return { columns: Object.keys(changed), values: Object.values(changed) };
}

/** The step's state, with its first row as the `after` hook leaves it. */
export function* callAfter(row: RowRun, step: Step, state: StepState): Flow<StepState> {
  const { after } = step;
  if (!after) return state;

  const first = { ...state.rows[0] };
  const context = { ...contextOf(row, step), outcome: state.outcome, rowCount: state.rowCount };
  const changed = yield* callHook(row, step, 'after', first, () => after(first, context));
  return Object.keys(changed).length === 0 ? state : { ...state, rows: [changed, ...state.rows.slice(1)] };
}

function callHook(
  row: RowRun,
  step: Step,
  which: string,
  values: Record<string, Value>,
  hook: () => unknown,
): Flow<ValueObject> {
  const running = start(hook).then((returned) => {
    const replaced = typeof returned === 'object' ? returned : undefined;
    return fromNative({ ...values, ...replaced }) as ValueObject;
  });
  return waitFor(row, step, `The "${which}" hook`, running);
}

async function start(call: () => unknown): Promise<unknown> {
  return call();
}

function* waitFor<Result>(row: RowRun, step: Step, what: string, running: Promise<Result>): Flow<Result> {
  const limitMs = row.program.type.statementTimeoutMs;
  let ending: { result: Result } | { error: Error } | undefined;

  const until = new Promise<void>((resolve) => {
    const end = (how: typeof ending): void => {
      ending ??= how;
      clearTimeout(timer);
      resolve();
    };
    const timer = setTimeout(() => end({ error: new TimedOut(`${what} took more than ${limitMs} ms.`) }), limitMs);

    running.then(
      (result) => end({ result }),
      (cause: unknown) => end({ error: new ValueError(`${what} failed: ${errorText(cause)}`) }),
    );
  });

  yield { kind: 'wait', step, until };
  if (ending && 'result' in ending) return ending.result;
  throw ending?.error;
}

function contextOf({ fields, rowNumber, message }: RowRun, step: Step): CallContext {
  return { step: step.name, fields, rowNumber, message };
}
