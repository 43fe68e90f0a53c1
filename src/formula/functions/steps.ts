import type { Value } from '../../values/value.js';
import { findStep } from '../dollar-names.js';
import { KEEP, type StepState } from '../formula.js';
import { NO_COLUMNS } from '../reads.js';
import { FormulaError } from '../tree.js';
import { type BuiltIn, define } from './definition.js';

export const STEP_FUNCTIONS: readonly BuiltIn[] = [
  ofStep('ROWCOUNT($step)', (state) => state.rowCount),
  ofStep('OUTCOME($step)', (state) => state.outcome),
  ofStep('MATCHED($step)', (state) => state.matched),
  ofStep('INSERTED($step)', (state) => state.inserted),
  ofStep('ERRORCODE($step)', (state) => state.error?.code ?? null),
  ofStep('ERRORMSG($step)', (state) => state.error?.message ?? null),
  define('KEEP()', () => () => KEEP, { gives: 'keep' }),
];

/** NULL for a step that did not run. */
function ofStep(signature: string, read: (state: StepState) => Value): BuiltIn {
  return define(signature, ({ compiler }, step) => {
    if (step.kind !== 'dollar') throw new FormulaError(`Expected a step, as in ${signature}.`, step.offset);

    const { slot } = findStep(step, compiler.names);
    compiler.log.step(slot, NO_COLUMNS);
    return (scope) => {
      const state = scope.steps[slot];
      return state ? read(state) : null;
    };
  });
}
