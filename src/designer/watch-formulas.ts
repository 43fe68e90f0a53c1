import type { Document, WrittenOrigin } from '../definition/document/place.js';
import { allSecretsOf } from '../engine/derived-secrets.js';
import type { RowRun } from '../engine/row-run.js';
import { type Formula, KEEP, type Scope } from '../formula/formula.js';
import { hideSecrets, MASK } from '../source/hide-secrets.js';
import { stringifyJson } from '../values/json/json.js';
import { type Value, ValueError } from '../values/value.js';
import type { FormulaValues, Path } from './protocol.js';

const RESULTS_PER_ROW = 3;
const LONGEST_RESULT = 500;

type Result = FormulaValues['results'][number];

/** Each formula of a draft, with a list that fills as it is evaluated. */
export function watchFormulas(document: Document | undefined): (FormulaValues & { formula: Formula<unknown> })[] {
  const formulas = document ? formulasIn(document.place.origin, []) : [];
  return formulas.map(({ at, formula }) => ({ at, formula, results: watch(formula) }));
}

function formulasIn(
  { site, children = new Map() }: WrittenOrigin,
  at: Path,
): { at: Path; formula: Formula<unknown> }[] {
  if (site?.formula) return [{ at, formula: site.formula as Formula<unknown> }];
  return [...children].flatMap(([key, child]) => formulasIn(child, [...at, key]));
}

/** Has a formula note what it gives. The draft was compiled for this one request, so nothing else is affected. */
function watch(formula: Formula<unknown>): Result[] {
  const results: Result[] = [];
  const textsByRow = new Map<number, string[]>();
  const { evaluate } = formula;

  function note(scope: Scope, text: string, isError: boolean): void {
    const secrets = 'program' in scope ? allSecretsOf(scope as RowRun) : [];
    const shown = formula.reads.sensitive && !isError ? MASK : hideSecrets(text, secrets).slice(0, LONGEST_RESULT);
    const known = textsByRow.get(scope.rowNumber) ?? [];

    // Keys are worked out ahead of their steps, so one value can be met twice.
    if (known.includes(shown)) return;
    textsByRow.set(scope.rowNumber, [...known, shown]);
    results.push({ row: scope.rowNumber, text: shown, isError });
  }

  Object.assign(formula, {
    evaluate(scope: Scope) {
      if (textsByRow.get(scope.rowNumber)?.length === RESULTS_PER_ROW) return evaluate(scope);
      try {
        const value = evaluate(scope);
        note(scope, describeResult(value, 'jumps' in formula), false);
        return value;
      } catch (error) {
        if (error instanceof ValueError) note(scope, error.message, true);
        throw error;
      }
    },
  });
  return results;
}

function describeResult(value: unknown, isSteering: boolean): string {
  if (value === KEEP) return 'KEEP()';
  return isSteering ? Object.values(value as object).join(' ') : stringifyJson(value as Value);
}
