import type { Installation } from '../admin/installation.js';
import { findRuns } from '../store/workflows/find-runs.js';
import { firstValues } from '../store/workflows/runs.js';
import { readStates } from '../store/workflows/task-records.js';
import { stringifyJson } from '../values/json/json.js';
import { unlessValueError } from '../values/value.js';
import { RunScope } from '../workflow/run-scope.js';
import { blockingErrors, loadDraft } from './load-draft.js';
import type { Draft, RouteResult } from './protocol.js';
import { watchFormulas } from './watch-formulas.js';

/** Evaluates each formula of a workflow, with the variables of its next run and the tasks of its latest. No task runs. */
export async function evaluateWorkflow(
  installation: Installation,
  draft: Draft,
): Promise<RouteResult<'evaluateWorkflow'>> {
  const { dir } = await installation.config();
  const loaded = await loadDraft(dir, draft);
  const { workflow } = loaded;
  if (!workflow || blockingErrors(dir, loaded).length > 0) return { formulas: [], variables: {} };

  const db = await installation.database();
  const [latest] = await findRuns(db, { workflow: workflow.name, limit: 1 });
  const states = latest ? await readStates(db, latest.id) : [];
  const variables = await firstValues(db, workflow, {});

  const scope = new RunScope(workflow, { id: latest?.id ?? 0, startedAt: new Date(), variables }, undefined);
  for (const { name } of workflow.tasks) scope.show({ task: name, status: 'NOTSTARTED', version: 0, links: [] });
  for (const state of states) scope.show(state);

  const row = scope.row();
  const watched = watchFormulas(loaded.document);
  for (const { formula } of watched) unlessValueError(() => formula.evaluate(row));
  const texts = Object.entries(variables).map(([name, value]) => [
    name,
    typeof value === 'string' ? value : stringifyJson(value),
  ]);
  return { formulas: watched.map(({ at, results }) => ({ at, results })), variables: Object.fromEntries(texts) };
}
