import type { Installation } from '../admin/installation.js';
import { rowsOf } from '../authoring/evaluate.js';
import { incomingOf } from '../origins/messages/incoming.js';
import { traceMessage } from '../origins/trace/trace-message.js';
import { asUtf8 } from '../source/formats.js';
import { unlessValueError } from '../values/value.js';
import { loadDraft, soundType } from './load-draft.js';
import type { RouteRequest, RouteResult } from './protocol.js';
import { watchFormulas } from './watch-formulas.js';

export async function traceDraft(
  installation: Installation,
  request: RouteRequest<'trace'>,
): Promise<RouteResult<'trace'>> {
  const { dir } = await installation.config();
  const loaded = await loadDraft(dir, request);
  const type = soundType(dir, loaded);
  const [body, options] = [Buffer.from(request.body), { name: type.name, contentType: asUtf8(request.contentType) }];

  const watched = watchFormulas(loaded.document);
  const trace = await traceMessage(await installation.database(), type, body, options);

  // A formula that a row did not reach still has a value, if it reads only the message.
  const rows = unlessValueError(() => rowsOf(type, incomingOf(body, options))) ?? [];
  for (const { formula, results } of watched) {
    const { steps, locals, target, volatile } = formula.reads;
    if (steps.size + locals.size > 0 || target === 'all' || target.size > 0 || volatile) continue;

    const reached = new Set(results.map(({ row }) => row));
    for (const row of rows) if (!reached.has(row.rowNumber)) unlessValueError(() => formula.evaluate(row));
  }
  return { trace, formulas: watched.map(({ at, results }) => ({ at, results })) };
}
