import type { MessageType } from '../definition/message-type.js';
import { RowRun } from '../engine/row-run.js';
import { UsageError } from '../errors/usage-error.js';
import { compileFormula } from '../formula/compile.js';
import type { Formula } from '../formula/formula.js';
import type { Names } from '../formula/names.js';
import { FormulaError } from '../formula/tree.js';
import { incomingOf } from '../origins/messages/incoming.js';
import { type Incoming, prepareJob, rowsToRun } from '../origins/messages/job.js';
import { ReceivedInfo } from '../origins/messages/message-info.js';
import { type Value, ValueError, type ValueObject } from '../values/value.js';

type Surroundings = Pick<Names, 'timezone' | 'functions'>;

/** Evaluates a formula whose fields are the keys of an object. */
export function evaluateWith(text: string, fields: ValueObject, surroundings: Surroundings): Value {
  const formula = compile(text, { ...surroundings, fields: Object.keys(fields).map((name) => ({ name })) });
  const message = new ReceivedInfo('', incomingOf(Buffer.alloc(0), {}), null, 1, () => null);

  return formula.evaluate({ fields, message, rowNumber: 1, target: null, locals: [], steps: [], variable: () => null });
}

/** Evaluates a formula for each row of a message, as the first step of its type would. */
export function evaluateOn(text: string, type: MessageType, incoming: Incoming, { functions }: Surroundings): Value[] {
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
