import { setTimeout as delay } from 'node:timers/promises';
import {
  type ForEachStep,
  isChange,
  type PublishStep,
  type RetryPolicy,
  type ScriptStep,
  type Step,
} from '../definition/step.js';
import { newMessageId } from '../values/message-id.js';
import { toText } from '../values/text.js';
import { ValueError } from '../values/value.js';
import { evaluateNamed, toObject } from './assignments.js';
import { callAfter, callBefore, callScript } from './calls.js';
import { change } from './change.js';
import type { Flow } from './requests.js';
import type { RowRun } from './row-run.js';
import { hookedRequestOf, performedBy, type SingleStep } from './single-request.js';
import { type Performed, succeeded } from './step-state.js';

type WorkStep = Exclude<Step, ForEachStep>;

/** AMQP's limit. */
const MAX_ID_BYTES = 255;

/** The wait after try number `tried`. */
export function delayAfter({ delaysMs }: RetryPolicy, tried: number): number {
  return delaysMs[Math.min(tried, delaysMs.length) - 1] ?? 0;
}

/** Performs a step, with its retries and its `after` hook. Its Failure is a `ValueError`. */
export function attemptStep(row: RowRun, step: WorkStep): Flow<Performed> {
  return step.retry || step.after ? attemptWithRetries(row, step) : perform(row, step);
}

function* attemptWithRetries(row: RowRun, step: WorkStep): Flow<Performed> {
  for (let tried = 1; ; tried++) {
    let performed: Performed | undefined;
    try {
      performed = yield* perform(row, step);
      return { ...performed, state: yield* callAfter(row, step, performed.state) };
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      if (performed?.wrote && !performed.publication) yield { kind: 'undoStep' };
      if (!step.retry || tried >= step.retry.attempts) throw error;

      yield { kind: 'wait', step, until: delay(delayAfter(step.retry, tried)) };
    }
  }
}

function perform(row: RowRun, step: WorkStep): Flow<Performed> {
  if (isChange(step)) return change(row, step);
  if (step.kind === 'script') return runScript(row, step);
  return step.kind === 'publish' ? publish(row, step) : runSingle(row, step);
}

function* runSingle(row: RowRun, step: SingleStep): Flow<Performed> {
  return performedBy(step, yield yield* hookedRequestOf(row, step));
}

function* runScript(row: RowRun, step: ScriptStep): Flow<Performed> {
  const rows = yield* callScript(row, step, yield* callBefore(row, step, evaluateNamed(row, step.params)));
  return { state: succeeded(rows, rows.length), wrote: false };
}

/** The message stays in the row's trail, and leaves only if that part of the trail commits. */
function* publish(row: RowRun, step: PublishStep): Flow<Performed> {
  const body = toObject(yield* callBefore(row, step, evaluateNamed(row, step.body)));
  const given = toObject(evaluateNamed(row, step.headers));
  const headers =
    row.message.traceHeaders && !('traceparent' in given) ? { ...row.message.traceHeaders, ...given } : given;
  const id = toText(step.id?.evaluate(row) ?? null, row.program.type.timezone) || newMessageId();
  if (Buffer.byteLength(id) > MAX_ID_BYTES || id.includes('\0')) {
    throw new ValueError(`The id of a published message takes at most ${MAX_ID_BYTES} bytes, and no NUL.`);
  }

  return { state: succeeded([{ id }], 1), wrote: true, publication: { step, id, body, headers } };
}
