import type { WorkflowDescription } from '../../../admin/runs/describe-workflows.js';
import type { RunSummary } from '../../../store/workflows/find-runs.js';
import { change } from '../../api/hooks.js';
import { Ask } from '../../parts/ask.js';
import type { FormValues } from '../../parts/form.js';
import { goTo } from '../../shell/location.js';

export function StartRun({ workflow: { name, tasks, variables } }: { workflow: WorkflowDescription }) {
  async function start(values: FormValues): Promise<string> {
    const given = variables.map((variable) => [variable, values[`set ${variable}`]]).filter(([, value]) => value);
    const askedAt = location.hash;

    const { id } = await change('startRun', { workflow: name, from: values.from, set: Object.fromEntries(given) });
    if (location.hash === askedAt) goTo('run', { id: String(id) });
    return `Run ${id} is waiting for a worker.`;
  }

  return (
    <Ask label="Start" title={`Start ${name}?`} onConfirm={start}>
      <p>A worker runs it, with or without this page.</p>
      {variables.map((variable) => (
        <label key={variable}>
          {variable}
          <input name={`set ${variable}`} placeholder="Its saved value, or its default" />
        </label>
      ))}
      {tasks.length > 1 && (
        <label>
          Begin at
          <select name="from">
            <option value="">The start</option>
            {tasks.map((task) => (
              <option key={task}>{task}</option>
            ))}
          </select>
        </label>
      )}
    </Ask>
  );
}

/** A run within another is cancelled and resumed with that one. */
export function RunActions({ run: { id, workflow, status, endedAt, parentId } }: { run: RunSummary }) {
  if (parentId !== null || status === 'SUCCEEDED') return null;

  const cancel = () => change('cancelRun', { id }).then(() => `Run ${id} is cancelled.`);
  const resume = () => change('resumeRun', { id }).then(() => `Run ${id} is waiting for a worker.`);

  return endedAt === null ? (
    <Ask label="Cancel run" title={`Cancel ${workflow} #${id}?`} tone="danger" onConfirm={cancel}>
      <p>Its tasks are aborted and their open work is rolled back. What has committed stays. It can be resumed.</p>
    </Ask>
  ) : (
    <Ask label="Resume" title={`Resume ${workflow} #${id}?`} onConfirm={resume}>
      <p>It repeats the tasks that failed, were aborted or were rolled back, and nothing that has committed.</p>
    </Ask>
  );
}
