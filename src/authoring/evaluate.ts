import type { MessageType } from '../definition/message-type.js';
import { TASK_COLUMNS, WORKFLOW_WORDS, workflowNames } from '../definition/workflow/task-names.js';
import type { Variable, Workflow } from '../definition/workflow/workflow.js';
import { RowRun } from '../engine/row-run.js';
import { succeeded } from '../engine/step-state.js';
import { UsageError } from '../errors/usage-error.js';
import { compileFormula } from '../formula/compile.js';
import type { Formula, Scope } from '../formula/formula.js';
import type { Names } from '../formula/names.js';
import { FormulaError } from '../formula/tree.js';
import { type Incoming, prepareJob, rowsToRun } from '../origins/messages/job.js';
import { unknownName } from '../values/nearest.js';
import { Timestamp } from '../values/time/timestamp.js';
import { isObject, type Value, ValueError, type ValueObject } from '../values/value.js';
import { givenValues } from '../workflow/run-scope.js';

type FormulaSettings = Pick<Names, 'timezone' | 'functions'>;

/** Evaluates a formula whose fields are the keys of an object. */
export function evaluateWith(text: string, fields: ValueObject, settings: FormulaSettings): Value {
  const names = { ...settings, words: WORKFLOW_WORDS, fields: Object.keys(fields).map((name) => ({ name })) };
  return compile(text, names).evaluate(scopeWith({ fields }));
}

/**
 * Evaluates a formula as a run does that begins now.
 * @param given values for variables, and under `$task` for that task's `Status` and the like
 */
export function evaluateInWorkflow(
  text: string,
  workflow: Workflow,
  given: ValueObject,
  { functions }: FormulaSettings,
): Value {
  const names = workflowNames(workflow.tasks, workflow.variables);
  const isTask = (key: string) => key.startsWith('$') && names.steps.has(key.slice(1));
  const values = givenValues(workflow, Object.fromEntries(Object.entries(given).filter(([key]) => !isTask(key))));
  const formula = compile(text, { ...names, timezone: workflow.type.timezone, functions });

  return formula.evaluate(
    scopeWith({
      steps: workflow.tasks.map(({ name }) => succeeded([taskColumns(name, given[`$${name}`] ?? {})], 0)),
      variable(slot) {
        const { name, default: value } = workflow.variables[slot] as Variable;
        return Object.hasOwn(values, name) ? (values[name] ?? null) : value;
      },
    }),
  );
}

function taskColumns(task: string, given: Value): ValueObject {
  if (!isObject(given)) throw new UsageError(`$${task} takes an object, such as {"Status": "FAILED"}.`);

  const unknown = Object.keys(given).find((key) => !TASK_COLUMNS.some((column) => column === key));
  if (unknown !== undefined) throw new UsageError(unknownName('part of a task', unknown, TASK_COLUMNS));
  return { Status: 'NOTSTARTED', SuccessRows: 0, FailedRows: 0, ...given };
}

function scopeWith(parts: Partial<Scope>): Scope {
  const timestamp = Timestamp.fromEpochMs(Date.now());
  const message = { id: null, type: '', name: null, routingKey: null, timestamp, attempt: 1, headers: {}, body: null };
  return { fields: {}, message, rowNumber: 1, target: null, locals: [], steps: [], variable: () => null, ...parts };
}

/** Evaluates a formula for each row of a message, as the first step of its type would. */
export function evaluateOn(
  text: string,
  type: MessageType,
  incoming: Incoming,
  { functions }: FormulaSettings,
): Value[] {
  const variables = new Map(type.variables.map(({ name }, slot) => [name, { slot }]));
  const { timezone, source } = type;
  const formula = compile(text, { timezone, functions, variables, fields: source.fields, message: true, row: true });

  return rowsOf(type, incoming).map((row) => formula.evaluate(row));
}

/** The rows of a message, before any step. Throws `ValueError` if one cannot be read. */
export function rowsOf(type: MessageType, incoming: Incoming): RowRun[] {
  const inputs = rowsToRun(type, prepareJob(type, incoming), undefined);
  if (typeof inputs === 'string') throw new ValueError(inputs);

  return inputs.map((input) => {
    if (input.source.error !== undefined) throw new ValueError(`Row ${input.source.number}: ${input.source.error}`);
    return new RowRun({ type, facts: [] }, input);
  });
}

function compile(text: string, names: Names): Formula {
  try {
    return compileFormula(text, names);
  } catch (error) {
    if (!(error instanceof FormulaError)) throw error;
    throw new UsageError(`${text.replace(/\s/g, ' ')}\n${' '.repeat(error.offset)}^ ${error.message}`);
  }
}
