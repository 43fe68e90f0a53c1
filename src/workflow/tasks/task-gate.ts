import type { Task } from '../../definition/workflow/workflow.js';
import type { RowRun } from '../../engine/row-run.js';
import { errorText } from '../../errors/error-text.js';
import { parseDuration } from '../../values/time/duration.js';
import { ValueError, type ValueObject } from '../../values/value.js';
import { unlessAborted } from '../runs/stops.js';

const LATER_MS = 1000;

export type Verdict = 'run' | 'skip' | { readonly waitMs: number };

/** What a task's `when`, and then its `before` script, say. Throws `ValueError`. */
export async function askGate(task: Task, row: RowRun, variables: ValueObject, signal: AbortSignal): Promise<Verdict> {
  const { when, before } = task;
  if (when && when.evaluate(row) !== true) return 'skip';
  if (!before) return 'run';

  const context = { step: task.name, fields: row.fields, rowNumber: row.rowNumber, message: row.message };
  const answer = await unlessAborted(signal, () => before({ ...variables }, context)).catch((error: unknown) => {
    throw new ValueError(`The "before" script failed: ${errorText(error)}`);
  });
  return verdictOf(answer);
}

function verdictOf(answer: unknown): Verdict {
  if (answer === undefined || answer === true || answer === 'run') return 'run';
  if (answer === false || answer === 'skip') return 'skip';
  if (answer === 'later') return { waitMs: LATER_MS };

  const waitMs = parseDuration(String(Object(answer).later));
  if (waitMs !== undefined) return { waitMs };
  throw new ValueError(`A "before" script returns 'run', 'skip', 'later' or a wait such as { later: '5m' }.`);
}
