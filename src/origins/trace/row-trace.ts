import type { MessageType } from '../../definition/message-type.js';
import { type Action, operationKeyOf, type Step, subjectOf } from '../../definition/step.js';
import { allSecretsOf } from '../../engine/derived-secrets.js';
import type { RowRun } from '../../engine/row-run.js';
import type { Outcome } from '../../formula/formula.js';
import { hideSecrets } from '../../source/hide-secrets.js';
import { maskData } from '../../source/mask.js';
import { stringifyJson } from '../../values/json/json.js';
import type { ValueObject } from '../../values/value.js';
import type { ValueRole, Visit } from './step-watcher.js';

/** Each value is its JSON text, so that a number keeps every digit. */
export type ShownValues = Readonly<Record<string, string>>;

export interface StepTrace {
  readonly step: string;
  /** Such as `seek customers`. */
  readonly operation: string;
  /** The indexes of the enclosing `forEach` steps, from 1. */
  readonly iteration: readonly number[];
  /** `result` has the columns of the first row that later formulas read. */
  readonly values: Partial<Record<ValueRole | 'result', ShownValues>>;
  /** Null where its `when` skipped it or steered, or where a step within it left the loop. */
  readonly outcome: Outcome | null;
  readonly rowCount: number;
  readonly error: string | null;
  /** Such as `continue`, `goto addOrder` or `endJob retry`. */
  readonly action: string;
  /** What its outcome does to the pending work. */
  readonly transaction: 'commit' | 'rollback' | 'none';
  /** It wrote, and the row's flow rolled that back. */
  readonly undone: boolean;
}

export interface RowTrace {
  readonly number: number;
  readonly fields: ShownValues;
  /** Those that were read. */
  readonly variables: ShownValues;
  readonly steps: readonly StepTrace[];
  readonly errors: readonly { readonly step: string | null; readonly code: string | null; readonly message: string }[];
  readonly rejected: boolean;
}

type Mask = (text: string) => string;

export function traceOfRow(row: RowRun, visits: readonly Visit[]): RowTrace {
  const { type } = row.program;
  const secrets = allSecretsOf(row);
  const mask: Mask = (text) => (secrets.length > 0 ? hideSecrets(text, secrets) : text);

  const variables = type.variables.flatMap(({ name }, slot) => {
    const value = row.variables[slot];
    return value === undefined ? [] : [[name, value] as const];
  });

  return {
    number: row.rowNumber,
    fields: show(maskData(type.source, row.fields) as ValueObject, mask),
    variables: show(Object.fromEntries(variables), mask),
    steps: visits.map((visit) => traceOfVisit(type, visit, mask)),
    errors: row.errors.map(({ step = null, code = null, message }) => ({ step, code, message: mask(message) })),
    rejected: row.rejected,
  };
}

function traceOfVisit(type: MessageType, { step, iteration, values, taken, action }: Visit, mask: Mask): StepTrace {
  const { state, publication } = taken ?? {};
  const all = {
    ...values,
    ...(publication && { body: publication.body, headers: publication.headers }),
    result: state?.rows[0],
  };
  const shown = Object.entries(all).flatMap(([role, object = {}]) =>
    Object.keys(object).length > 0 ? [[role, show(object, mask)]] : [],
  );

  return {
    step: step.name,
    operation: step.kind === 'sql' ? 'sql' : `${operationKeyOf(step)} ${subjectOf(step)}`,
    iteration: iteration.split('/').slice(1).map(Number),
    values: Object.fromEntries(shown),
    outcome: state?.outcome ?? null,
    rowCount: state?.rowCount ?? 0,
    error: state?.error ? mask(state.error.message) : null,
    action: describeAction(type, step, action),
    transaction: state ? step.outcomes[state.outcome].transaction : 'none',
    undone: taken?.effect === 'undone',
  };
}

function show(values: ValueObject, mask: Mask): ShownValues {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, mask(stringifyJson(value))]));
}

function describeAction(type: MessageType, step: Step, action: Action = { kind: 'continue' }): string {
  if (action.kind === 'endJob') return `endJob ${action.status}`;
  if (action.kind !== 'goto') return action.kind;

  const loop = type.allSteps.find((other) => 'steps' in other && other.steps.includes(step));
  const siblings = loop && 'steps' in loop ? loop.steps : type.steps;
  return `goto ${siblings[action.stepIndex]?.name}`;
}
