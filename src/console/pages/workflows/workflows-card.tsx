import type { WorkflowDescription } from '../../../admin/runs/describe-workflows.js';
import { useRead } from '../../api/hooks.js';
import { Badge } from '../../parts/badge.js';
import { Card, Table } from '../../parts/layout.js';
import { Empty, Loaded } from '../../parts/states.js';
import { When } from '../../parts/when.js';
import { linkTo } from '../../shell/location.js';
import { StartRun } from './run-actions.js';

/** @param only the name of the one workflow to show */
export function WorkflowsCard({ only }: { only: string | undefined }) {
  const query = useRead('describeWorkflows', {});

  return (
    <Card title="Workflows and jobs">
      <Loaded query={query}>
        {({ workflows }) => {
          const shown = workflows.filter(({ name }) => only === undefined || name === only);

          return shown.length === 0 ? (
            <Empty title={only ? `${only} is not defined` : 'None is defined'}>
              A workflow is a file in <kbd>config/workflows</kbd>, and a job is a type that needs no message or file.
            </Empty>
          ) : (
            <Table columns={['Name', 'Schedule', 'Next', 'Last run', 'Actions~']}>
              {shown.map((workflow) => (
                <WorkflowLine key={workflow.name} workflow={workflow} />
              ))}
            </Table>
          );
        }}
      </Loaded>
    </Card>
  );
}

function WorkflowLine({ workflow }: { workflow: WorkflowDescription }) {
  const { name, description, isType, enabled, schedule, timezone, nextAt, lastRun } = workflow;

  return (
    <tr>
      <th scope="row" className="wide text">
        <a className="lead" href={linkTo('runs', { workflow: name })}>
          {name}
        </a>{' '}
        {isType && <span className="muted">job</span>} {!enabled && <Badge status="disabled" />}
        <small>{description}</small>
      </th>
      <td className="one-line">
        <span className={schedule ? 'code' : 'muted'}>{schedule ?? 'none'}</span>
        {schedule && <small>{timezone}</small>}
      </td>
      <td>{nextAt && <When at={nextAt} />}</td>
      <td className="one-line">
        {lastRun ? (
          <a href={linkTo('run', { id: String(lastRun.id) })}>
            <Badge status={lastRun.status} /> <When at={lastRun.at} />
          </a>
        ) : (
          <span className="muted">never run</span>
        )}
      </td>
      <td>
        <div className="actions">
          <a className="button" href={linkTo('type', { type: name })}>
            {enabled ? 'Details' : 'See why'}
          </a>
          {enabled && <StartRun workflow={workflow} />}
        </div>
      </td>
    </tr>
  );
}
