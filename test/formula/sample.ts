import { compileFormula } from '../../src/formula/compile.js';
import type { Scope } from '../../src/formula/formula.js';
import type { Names, ValueShape } from '../../src/formula/names.js';
import { FormulaError } from '../../src/formula/tree.js';
import { parseJson } from '../../src/values/json/json.js';
import { toText } from '../../src/values/text.js';
import { DEFAULTED, ValueError } from '../../src/values/value.js';

const scalar = (type: string): ValueShape => ({ kind: 'scalar', type });
const line: ValueShape = { kind: 'object', fields: [{ name: 'quantity', shape: scalar('integer') }] };

export const names: Names = {
  timezone: 'UTC',
  fields: [
    { name: 'name', shape: scalar('text') },
    { name: 'Unit price', shape: scalar('decimal') },
    { name: 'lines', shape: { kind: 'list', element: line } },
    { name: 'doc', shape: scalar('json') },
    { name: 'nothing' },
    { name: 'absent' },
    { name: 'country' },
    { name: 'constructor' },
  ],
  steps: new Map([
    ['find', { slot: 0 }],
    ['later', { slot: 1 }],
    ['write', { slot: 2 }],
  ]),
  variables: new Map([['rate', { slot: 3 }]]),
  locals: new Map([['line', { slot: 0, shape: line }]]),
  target: true,
  message: true,
  row: true,
};

export const scope: Scope = {
  fields: {
    name: 'Ada',
    'Unit price': 19.99,
    lines: [{ quantity: 2 }, { quantity: 5 }, {}],
    doc: parseJson('{"b c": 1, "first_name": "x", "kind": "nextRow", "toStringTag": "[object Decimal]"}'),
    nothing: null,
    country: 'NO',
    [DEFAULTED]: new Set(['country']),
  },
  rowNumber: 4,
  message: {
    id: 'm1',
    type: 't',
    name: null,
    routingKey: 'a.b',
    timestamp: null,
    attempt: 2,
    headers: { 'x-tenant': 'acme' },
    body: { op: 'c' },
  },
  target: { balance: 10 },
  locals: [{ quantity: 5 }],
  steps: [
    { outcome: 'many', rows: [{ id: 7 }, { id: 8 }], rowCount: 2, matched: 3, inserted: false },
    undefined,
    { outcome: 'failure', rows: [], rowCount: 0, matched: 0, inserted: false, error: { code: '23505', message: 'No' } },
  ],
  variable: (slot) => slot * 10,
};

/** The result as text, `NULL`, or `error` for a `ValueError`. */
export function run(text: string, overrides: Partial<Names> = {}): string {
  const { evaluate } = compileFormula(text, { ...names, ...overrides });
  try {
    const value = evaluate(scope);
    return value === null ? 'NULL' : toText(value, overrides.timezone);
  } catch (error) {
    if (error instanceof ValueError) return 'error';
    throw error;
  }
}

/** `OFFSET: MESSAGE` of the `FormulaError`. */
export function refusal(compile: () => unknown): string {
  try {
    compile();
  } catch (error) {
    if (error instanceof FormulaError) return `${error.offset}: ${error.message}`;
    throw error;
  }
  throw new Error('It compiled.');
}
