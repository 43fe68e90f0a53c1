import { describe, toText } from '../../values/text.js';
import { type Value, ValueError } from '../../values/value.js';
import type { Evaluate } from '../compiled.js';
import type { ExitStatus, Steering } from '../formula.js';
import { asCondition } from '../operators.js';
import { atLoad, FormulaError, type Node } from '../tree.js';
import { type BuiltIn, type CallSite, define, type FormulaResult, Steer } from './definition.js';

const RUN: Steering = { kind: 'run' };
const SKIP: Steering = { kind: 'skip' };
const STATUSES: readonly ExitStatus[] = ['success', 'retry', 'failed', 'disable'];

export function steeringOf(result: FormulaResult): Steering {
  if (result instanceof Steer) return result.steering;
  return asCondition(result as Value) ? RUN : SKIP;
}

export const STEERING_FUNCTIONS: readonly BuiltIn[] = [
  steer('SKIPSTEP()', () => () => SKIP),
  steer('GOTOSTEP(step)', compileGoto),
  steer('GOTONEXTROW()', () => () => ({ kind: 'nextRow' })),
  fail('FAILSTEP(text)', 'failStep'),
  fail('FAILROW(text)', 'failRow'),
  steer('ENDJOB(status, text?)', compileEndJob),
];

function steer(signature: string, compile: (site: CallSite, ...args: Node[]) => Evaluate<Steering>): BuiltIn {
  const wrapped: BuiltIn['compile'] = (site, ...args) => {
    const decide = compile(site, ...args);
    return (scope) => new Steer(decide(scope));
  };
  return define(signature, wrapped, { gives: 'steering' });
}

function fail(signature: string, kind: 'failStep' | 'failRow'): BuiltIn {
  return steer(signature, ({ value, timezone }, text) => {
    const reason = value(text);
    return (scope) => ({ kind, text: toText(reason(scope), timezone) });
  });
}

function compileGoto({ compiler }: CallSite, target: Node): Evaluate<Steering> {
  const step = target.kind === 'literal' ? target.value : null;
  if (typeof step !== 'string' && !(typeof step === 'number' && Number.isInteger(step))) {
    throw new FormulaError("GOTOSTEP takes a step's name in quotes, or its number, written out.", target.offset);
  }

  compiler.jumps.push({ step, offset: target.offset });
  return () => ({ kind: 'goto', step });
}

function compileEndJob({ value, timezone }: CallSite, statusArg: Node, text?: Node): Evaluate<Steering> {
  if (statusArg.kind === 'literal') atLoad(statusArg.offset, () => exitStatus(statusArg.value));

  const status = value(statusArg);
  const reason = text && value(text);
  return (scope) => ({
    kind: 'endJob',
    status: exitStatus(status(scope)),
    ...(reason && { text: toText(reason(scope), timezone) }),
  });
}

function exitStatus(value: Value): ExitStatus {
  const status = STATUSES.find((known) => known === toText(value).toLowerCase());
  if (status) return status;
  throw new ValueError(`${describe(value)} is not an exit status. Use ${STATUSES.join(', ')}.`, '22023');
}
