import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import type { ForEachStep, PublishStep, RetryPolicy, Step } from '../definition/step.js';
import { toText } from '../values/text.js';
import { ValueError } from '../values/value.js';
import { assignmentOf, evaluateNamed, namesOf, toObject } from './assignments.js';
import { callAfter, callBefore, callScript } from './calls.js';
import { change, matchOf } from './change.js';
import type { Flow } from './requests.js';
import type { RowRun } from './row-run.js';
import { type Performed, succeeded } from './step-state.js';

type PlainStep = Exclude<Step, ForEachStep>;

/** The wait after try number `tried`. */
export function delayAfter({ delaysMs }: RetryPolicy, tried: number): number {
  return delaysMs[Math.min(tried, delaysMs.length) - 1] ?? 0;
}

/** Performs a step, with its retries and its `after` hook. Its Failure is a `ValueError`. */
export function attempt(row: RowRun, step: PlainStep): Flow<Performed> {
  return step.retry || step.after ? attemptWithCare(row, step) : perform(row, step);
}

function* attemptWithCare(row: RowRun, step: PlainStep): Flow<Performed> {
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

function* perform(row: RowRun, step: PlainStep): Flow<Performed> {
  switch (step.kind) {
    case 'seek': {
      const { rows, count } = yield { kind: 'find', step, match: yield* matchOf(row, step) };
      return { state: succeeded(rows, count), wrote: false };
    }
    case 'insert': {
      const set = assignmentOf(row, step);
      const assignment = step.before ? yield* callBefore(row, step, set) : set;
      const { rows, count, wrote } = yield { kind: 'insert', step, assignment };
      return { state: succeeded(rows, count, count, count > 0), wrote };
    }
    case 'sql': {
      const { columns, values } = yield* callBefore(row, step, evaluateNamed(row, step.params));
      const params = namesOf(step.params).map((name) => values[columns.indexOf(name)] ?? null);
      const { rows, count, wrote } = yield { kind: 'sql', step, params };
      return { state: succeeded(rows, count), wrote };
    }
    case 'script': {
      const rows = yield* callScript(row, step, yield* callBefore(row, step, evaluateNamed(row, step.params)));
      return { state: succeeded(rows, rows.length), wrote: false };
    }
    case 'publish':
      return yield* publish(row, step);
    default:
      return yield* change(row, step);
  }
}

/** The message stays in the row's trail, and leaves only if that part of the trail commits. */
function* publish(row: RowRun, step: PublishStep): Flow<Performed> {
  const body = toObject(yield* callBefore(row, step, evaluateNamed(row, step.body)));
  const headers = toObject(evaluateNamed(row, step.headers));
  const id = toText(step.id?.evaluate(row) ?? null, row.program.type.timezone) || randomUUID();
  if (Buffer.byteLength(id) > MAX_ID_BYTES || id.includes('\0')) {
    throw new ValueError(`The id of a published message takes at most ${MAX_ID_BYTES} bytes, and no NUL.`);
  }

  return { state: succeeded([{ id }], 1), wrote: true, publication: { step, id, body, headers } };
}

/** AMQP's limit. */
const MAX_ID_BYTES = 255;
