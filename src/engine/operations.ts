import { setTimeout as delay } from 'node:timers/promises';
import { type ForEachStep, isCall, isChange, type PublishStep, type Step, type UseStep } from '../definition/step.js';
import { delayAfter } from '../util/retry.js';
import { newMessageId } from '../values/message-id.js';
import { toText } from '../values/text.js';
import { ValueError, type ValueObject } from '../values/value.js';
import { evaluateNamed, toObject } from './assignments.js';
import { callAfter, callBefore, callScript } from './calls.js';
import { change } from './change.js';
import { callHttp, headersFrom } from './http-call.js';
import { seekRemote } from './remote-seek.js';
import { type Flow, ServiceUnavailable } from './requests.js';
import type { RowRun } from './row-run.js';
import { hookedRequestOf, performedBy, type SingleStep } from './single-request.js';
import { type Performed, succeeded } from './step-state.js';

type WorkStep = Exclude<Step, ForEachStep | UseStep>;

/** AMQP's limit. */
const MAX_ID_BYTES = 255;

/** Performs a step, with its retries and its `after` hook. Its Failure is a `ValueError`. */
export function attemptStep(row: RowRun, step: WorkStep): Flow<Performed> {
  return step.retry || step.after ? attemptWithRetries(row, step) : perform(row, step, 1);
}

function* attemptWithRetries(row: RowRun, step: WorkStep): Flow<Performed> {
  for (let tried = 1; ; tried++) {
    let performed: Performed | undefined;
    try {
      performed = yield* perform(row, step, tried);
      return { ...performed, state: yield* callAfter(row, step, performed.state) };
    } catch (error) {
      // A service that has refused a request would only refuse it again.
      const mayPass = step.kind === 'http' ? error instanceof ServiceUnavailable : error instanceof ValueError;
      if (!mayPass) throw error;
      if (performed?.wrote && !performed.publication) yield { kind: 'undoStep' };
      if (!step.retry || tried >= step.retry.attempts) throw error;

      if (!isCall(step)) yield { kind: 'wait', step, until: delay(delayAfter(step.retry, tried)) };
    }
  }
}

function perform(row: RowRun, step: WorkStep, tried: number): Flow<Performed> {
  if (isChange(step)) return change(row, step);
  if (step.kind === 'remoteSeek') return seekRemote(row, step, tried);
  if (isCall(step)) return runCall(step.kind === 'http' ? callHttp(row, step, tried) : callScript(row, step, tried));
  return step.kind === 'publish' ? publish(row, step) : runSingle(row, step);
}

function* runSingle(row: RowRun, step: SingleStep): Flow<Performed> {
  return performedBy(step, yield yield* hookedRequestOf(row, step));
}

function* runCall(call: Flow<ValueObject[]>): Flow<Performed> {
  const rows = yield* call;
  return { state: succeeded(rows, rows.length), wrote: false };
}

/** The message stays in the row's trail, and leaves only if that part of the trail commits. */
function* publish(row: RowRun, step: PublishStep): Flow<Performed> {
  const body = toObject(yield* callBefore(row, step, evaluateNamed(row, step.body)));
  const named = toObject(evaluateNamed(row, step.headers));
  const path = step.path?.evaluate(row);
  const given = path === undefined ? named : headersFrom(named, row.program.type.timezone);
  const headers =
    row.message.traceHeaders && !('traceparent' in given) ? { ...row.message.traceHeaders, ...given } : given;
  const id = toText(step.id?.evaluate(row) ?? null, row.program.type.timezone) || newMessageId();
  if (Buffer.byteLength(id) > MAX_ID_BYTES || id.includes('\0')) {
    throw new ValueError(`The id of a published message takes at most ${MAX_ID_BYTES} bytes, and no NUL.`);
  }

  return { state: succeeded([{ id }], 1), wrote: true, publication: { step, id, body, headers, path } };
}
