import { cleanText } from '../../values/clean-text.js';
import type { RowTrace, ShownValues, StepTrace } from './row-trace.js';
import type { Trace } from './trace-message.js';

const LONGEST_VALUE = 200;
const LABEL_WIDTH = 9;

export function describeTrace({ rows, status, reason }: Trace): string[] {
  return [...rows.flatMap(describeRow), `Exit status: ${status}`, ...(reason === null ? [] : [`Reason: ${reason}`])];
}

function describeRow({ number, rejected, fields, variables, steps, errors }: RowTrace): string[] {
  return [
    `Row ${number}${rejected ? ' (rejected)' : ''}`,
    ...indented([...labelled('fields', fields), ...labelled('variables', variables)], 1),
    ...steps.flatMap(describeStep),
    ...errors.map(({ step, message }) => `  Logged${step === null ? '' : ` by ${step}`}: ${message}`),
    '',
  ];
}

function describeStep(trace: StepTrace): string[] {
  const { step, operation, iteration, values, error, action, transaction, undone } = trace;
  const notes = [
    describeOutcome(trace),
    transaction === 'none' ? [] : transaction,
    action,
    undone ? 'undone later' : [],
  ];
  const details = Object.entries(values).flatMap(([role, shown]) => labelled(role, shown));
  if (error !== null) details.push(`${'error'.padEnd(LABEL_WIDTH)} ${error}`);

  const heading = `${step}${iteration.length > 0 ? ` [${iteration.join('.')}]` : ''}: ${operation}`;
  return indented([`${heading} -> ${notes.flat().join(', ')}`, ...indented(details, 1)], iteration.length + 1);
}

function describeOutcome({ outcome, rowCount, action }: StepTrace): string {
  if (outcome === null) return action === 'continue' ? 'skipped' : 'no outcome';
  return outcome === 'many' ? `many (${rowCount})` : outcome;
}

function labelled(label: string, values: ShownValues): string[] {
  return Object.entries(values).map(
    ([name, text], index) =>
      `${(index === 0 ? label : '').padEnd(LABEL_WIDTH)} ${name}: ${cleanText(text, LONGEST_VALUE)}`,
  );
}

function indented(lines: readonly string[], depth: number): string[] {
  return lines.map((line) => `${'  '.repeat(depth)}${line}`);
}
