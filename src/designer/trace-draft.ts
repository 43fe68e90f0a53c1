import type { Installation } from '../admin/installation.js';
import { rowsOf } from '../authoring/evaluate.js';
import type { WrittenOrigin } from '../definition/document/place.js';

import { allSecretsOf } from '../engine/derived-secrets.js';
import type { RowRun } from '../engine/row-run.js';
import { type Formula, KEEP, type Scope } from '../formula/formula.js';
import { incomingOf } from '../origins/messages/incoming.js';
import { traceMessage } from '../origins/trace/trace-message.js';
import { asUtf8 } from '../source/formats.js';
import { hideSecrets, MASK } from '../source/hide-secrets.js';
import { stringifyJson } from '../values/json/json.js';
import { unlessValueError, type Value, ValueError } from '../values/value.js';
import { loadDraft, soundType } from './load-draft.js';
import type { FormulaValues, Path, RouteRequest, RouteResult } from './protocol.js';

const RESULTS_KEPT = 5;
const LONGEST_RESULT = 500;

type Result = FormulaValues['results'][number];

export async function traceDraft(
  installation: Installation,
  request: RouteRequest<'trace'>,
): Promise<RouteResult<'trace'>> {
  const { dir } = await installation.config();
  const loaded = await loadDraft(dir, request);
  const type = soundType(dir, loaded);
  const [body, options] = [Buffer.from(request.body), { name: type.name, contentType: asUtf8(request.contentType) }];

  const origin = loaded.document?.place.origin;
  const watched = (origin ? formulasIn(origin, []) : []).map(({ at, formula }) => ({
    at,
    formula,
    results: watch(formula),
  }));
  const trace = await traceMessage(await installation.database(), type, body, options);

  // A formula that no row reached still has a value, if it reads only the message.
  const [row] = unlessValueError(() => rowsOf(type, incomingOf(body, options))) ?? [];
  for (const { formula, results } of watched) {
    const { steps, locals, target, volatile } = formula.reads;
    if (results.length > 0 || steps.size + locals.size > 0 || target === 'all' || target.size > 0 || volatile) continue;
    if (row) unlessValueError(() => formula.evaluate(row));
  }
  return { trace, formulas: watched.map(({ at, results }) => ({ at, results })) };
}

function formulasIn(
  { site, children = new Map() }: WrittenOrigin,
  at: Path,
): { at: Path; formula: Formula<unknown> }[] {
  if (site?.formula) return [{ at, formula: site.formula as Formula<unknown> }];
  return [...children].flatMap(([key, child]) => formulasIn(child, [...at, key]));
}

/** Has a formula note what it gives. The draft was compiled for this one trace, so nothing else is affected. */
function watch(formula: Formula<unknown>): Result[] {
  const results: Result[] = [];
  const { evaluate } = formula;

  function note(scope: Scope, text: string, isError: boolean): void {
    const secrets = 'program' in scope ? allSecretsOf(scope as RowRun) : [];
    const shown = formula.reads.sensitive && !isError ? MASK : hideSecrets(text, secrets).slice(0, LONGEST_RESULT);
    const result = { row: scope.rowNumber, text: shown, isError };

    // Keys are worked out ahead of their steps, so one value can be met twice.
    const isKnown = results.some(({ row, text }) => row === result.row && text === shown);
    if (!isKnown) results.push(result);
  }

  Object.assign(formula, {
    evaluate(scope: Scope) {
      if (results.length >= RESULTS_KEPT) return evaluate(scope);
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
