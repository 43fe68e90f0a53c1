import type { RunDetail } from '../../../admin/runs/find-runs.js';
import { callDesigner } from '../../api/designer.js';
import { change } from '../../api/hooks.js';
import { RunActions } from '../../pages/workflows/run-actions.js';
import { shownStatus } from '../../pages/workflows/run-graph.js';
import { Badge } from '../../parts/badge.js';
import { Form, useSubmission } from '../../parts/form.js';
import { counted, elapsed } from '../../parts/format.js';
import { Problem } from '../../parts/states.js';
import { When } from '../../parts/when.js';
import { linkTo } from '../../shell/location.js';
import { useDesign } from '../design.js';
import { useWorkflowValues } from '../forms/formula-values.js';
import { asMapping } from '../paths.js';
import { useLatestRun } from './latest-run.js';
import { draftTasks } from './tasks.js';

/** Starts the workflow in `dev`, and shows its latest run. */
export function TryWorkflow() {
  const { draft, yaml, analysis, save } = useDesign();
  const run = useLatestRun();
  const variables = Object.keys(asMapping(yaml.valueAt(['variables'])));
  const firstValues = useWorkflowValues()?.variables;
  const hasErrors = analysis.findings.some(({ severity }) => severity === 'error');

  const { mutate, isPending, error } = useSubmission(async (values) => {
    if (draft.state.isChanged && !(await save())) throw new Error('A run needs the file to be saved, and it is not.');
    await callDesigner('reload', {});

    const given = variables.map((name) => [name, values[`set ${name}`]]).filter(([, value]) => value);
    await change('startRun', {
      workflow: String(yaml.valueAt(['workflow'])),
      from: values.from,
      set: Object.fromEntries(given),
    });
  });

  return (
    <div className="try-it">
      <Form className="start-run" onSubmit={mutate}>
        <div className="dock-actions">
          <button type="submit" className="primary" disabled={isPending || hasErrors || run?.endedAt === null}>
            {draft.state.isChanged ? 'Save and start' : 'Start'}
          </button>
          <select name="from" aria-label="Begin at">
            <option value="">from the beginning</option>
            {[...new Set(draftTasks(yaml.data).map(({ name }) => name))].map((name) => (
              <option key={name} value={name}>
                from {name}
              </option>
            ))}
          </select>
          <small>{hasErrors ? 'Mend the problems first.' : 'A run is not rolled back.'}</small>
        </div>
        <Problem error={error} />
        {variables.map((name) => (
          <label key={name}>
            <code className="clipped">$${name}</code>
            <input name={`set ${name}`} placeholder={firstValues?.[name]} />
          </label>
        ))}
      </Form>
      <div>{run ? <Run run={run} /> : <p className="padded muted">It has not run yet.</p>}</div>
    </div>
  );
}

function Run({ run }: { run: RunDetail }) {
  const { yaml, select } = useDesign();
  const tasks = draftTasks(yaml.data);

  return (
    <>
      <div className="dock-actions">
        <output>
          <Badge status={run.status} />
        </output>
        <a href={linkTo('run', { id: String(run.id) })}>Run #{run.id}</a>
        <small className="grow">
          <When at={run.startedAt ?? run.createdAt} />
          {run.endedAt && `, took ${elapsed(run)}`}
        </small>
        <RunActions run={run} />
      </div>
      {run.reason && <p className="notice bad text">{run.reason}</p>}
      <ul className="results">
        {run.tasks.map((task) => (
          <li key={task.name}>
            <Badge status={shownStatus(task)} />
            <button
              type="button"
              className="link"
              onClick={() => select(tasks.find(({ name }) => name === task.name)?.at ?? [])}
            >
              {task.name}
            </button>
            <span className="grow text muted">
              {task.errorMessage ??
                task.skipReason ??
                (task.successRows === undefined ? '' : counted(task.successRows, 'row'))}
            </span>
            <small>{elapsed(task)}</small>
          </li>
        ))}
      </ul>
    </>
  );
}
