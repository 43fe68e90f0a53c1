import { limiterOf } from '../connections/limiter.js';
import { standIns } from '../connections/send-request.js';
import type { CallContext } from '../definition/extensions.js';
import { type HttpStep, limitsOf, type RemoteSeekStep, type ScriptStep, type Step } from '../definition/step.js';
import { errorText } from '../errors/error-text.js';
import type { StepState } from '../formula/formula.js';
import { delayAfter } from '../util/retry.js';
import { cleanText } from '../values/clean-text.js';
import { stringifyJson } from '../values/json/json.js';
import { fromNative } from '../values/json/native.js';
import { isList, isObject, type Value, ValueError, type ValueObject } from '../values/value.js';
import { evaluateNamed, toObject } from './assignments.js';
import { Call, callMemoryOf } from './call-memory.js';
import { type Assignment, type Flow, TimedOut } from './requests.js';
import type { RowRun } from './row-run.js';

const LONGEST_CODE = 100;

/** Makes one try of a `script` step, and gives what it returned as rows. */
export function* callScript(row: RowRun, step: ScriptStep, tried: number): Flow<ValueObject[]> {
  const params = toObject(yield* callBefore(row, step, evaluateNamed(row, step.params)));
  row.input.watcher?.sends({ params });

  return yield* callOnce(row, step, tried, params, () => {
    const controller = new AbortController();
    const run = async () =>
      fromNative(await step.script(params, { ...contextOf(row, step), signal: controller.signal }));
    return runUserCode(row, `The script "${step.scriptName}"`, run, controller);
  });
}

/**
 * Makes a call within the step's limits, unless an earlier run of the row has made it, and gives its result as rows.
 * @param tried the number of this try, from 1. The step's delay comes before each later one.
 */
export function* callOnce(
  row: RowRun,
  step: ScriptStep | HttpStep,
  tried: number,
  values: Value,
  work: () => Promise<Value>,
): Flow<ValueObject[]> {
  const result = (yield* endedCall(row, step, tried, values, work)).result();
  const rows = result === null ? [] : isList(result) ? result : [result];
  return rows.map((found) => (isObject(found) ? found : { value: found }));
}

/** @param isSpent tells a call of an earlier run that is to be made again */
export function* endedCall(
  row: RowRun,
  step: ScriptStep | HttpStep | RemoteSeekStep,
  tried: number,
  values: Value,
  work: () => Promise<Value>,
  isSpent?: (call: Call) => boolean,
): Flow<Call> {
  const { calls, variables } = callMemoryOf(row.input.source);
  const place = `${row.message.attempt} ${step.slot}${row.iteration}#${row.backwardJumps}`;
  const inputs = stringifyJson(step.reads.volatile || step.before ? inputsOf(row, step) : values);
  const limits = step.kind === 'http' && standIns.has(step.connection) ? undefined : limitsOf(step);

  let call = calls.get(`${place} ${tried}`);
  // Its inputs might change again with each run, so this one waits for it.
  const hasChanged = call !== undefined && call.inputs !== inputs;

  if (!call || hasChanged || call.state === 'withdrawn' || isSpent?.(call)) {
    call?.withdraw();
    call = new Call(inputs, work, limits && limiterOf(limits));
    calls.set(`${place} ${tried}`, call);

    for (const slot of step.reads.variables) {
      const value = row.variables[slot];
      if (value !== undefined && row.program.type.variables[slot]?.formula.reads.steps.size === 0)
        variables.set(slot, value);
    }

    const last = calls.get(`${place} ${tried - 1}`);
    const delayMs = last && step.retry ? last.endedAt + delayAfter(step.retry, tried - 1) - performance.now() : 0;
    const isShared = step.kind === 'http' || limits?.intervalMs !== undefined;
    call.start(delayMs, isShared ? row.program.sharedRates : undefined);
  }

  if (call.state !== 'ended') yield { kind: 'wait', step, until: call.done, outlivesRun: !hasChanged };
  return call;
}

/** What a step reads besides its message. Unlike its values, this stays the same when only the clock has moved on. */
function inputsOf(row: RowRun, { reads }: Step): Value {
  const steps = [...reads.steps].map(([slot, columns]): Value => {
    const { outcome = null, rowCount = 0, rows: [first = {}] = [] } = row.steps[slot] ?? {};
    return [outcome, rowCount, columns === 'all' ? first : [...columns].map((column) => first[column] ?? null)];
  });
  return [...steps, ...[...reads.locals.keys()].map((slot) => row.locals[slot] ?? null)];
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

function* callHook(
  row: RowRun,
  step: Step,
  which: string,
  values: Record<string, Value>,
  hook: () => unknown,
): Flow<ValueObject> {
  const run = async () => {
    const returned = await hook();
    return fromNative({ ...values, ...(typeof returned === 'object' ? returned : undefined) });
  };
  const call = new Call('', () => runUserCode(row, `The "${which}" hook`, run), undefined);
  call.start(0, undefined);

  yield { kind: 'wait', step, until: call.done };
  return call.result() as ValueObject;
}

/** What it throws is a Failure. When the type's timeout has passed, it is told so and left behind. */
function runUserCode(
  row: RowRun,
  what: string,
  run: () => Promise<Value>,
  controller?: AbortController,
): Promise<Value> {
  const limitMs = row.program.type.statementTimeoutMs;

  return new Promise((resolve, reject) => {
    const running = run();
    const timer = setTimeout(() => {
      const error = new TimedOut(`${what} took more than ${limitMs} ms.`);
      reject(error);
      controller?.abort(error);
    }, limitMs);

    running
      .then(resolve, (cause: unknown) => reject(new ValueError(`${what} failed: ${errorText(cause)}`, codeOf(cause))))
      .finally(() => clearTimeout(timer));
  });
}

function codeOf(thrown: unknown): string | undefined {
  const { code } = Object(thrown) as { code?: unknown };
  return typeof code === 'string' || typeof code === 'number' ? cleanText(String(code), LONGEST_CODE) : undefined;
}

function contextOf({ fields, rowNumber, message }: RowRun, step: Step): CallContext {
  return { step: step.name, fields, rowNumber, message };
}
