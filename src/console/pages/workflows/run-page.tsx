import type { RunDetail, RunLink, RunTask } from '../../../admin/runs/find-runs.js';
import { REFRESH_MS, useRead } from '../../api/hooks.js';
import { Badge } from '../../parts/badge.js';
import { elapsed } from '../../parts/format.js';
import { Card, PageHead, Table } from '../../parts/layout.js';
import { hasFailed, Loaded } from '../../parts/states.js';
import { When } from '../../parts/when.js';
import { linkTo, type Params } from '../../shell/location.js';
import { RunActions } from './run-actions.js';
import { RunGraph, shownStatus } from './run-graph.js';

export function RunPage({ id }: Params) {
  // A run that has ended may be resumed.
  const query = useRead('showRun', { id: Number(id) }, (run) => (run?.endedAt === null ? 1000 : REFRESH_MS));

  return (
    <>
      {!query.data && hasFailed(query) && <PageHead title={`Run #${id}`} />}
      <Loaded query={query}>{(run) => <Run run={run} />}</Loaded>
    </>
  );
}

function Run({ run }: { run: RunDetail }) {
  const { id, workflow, status, reason, startedBy, parentId, tasks, links } = run;

  return (
    <>
      <PageHead
        title={`${workflow} #${id}`}
        badge={<Badge status={status} />}
        actions={
          <>
            <a className="button" href={linkTo('runs', { workflow })}>
              Its other runs
            </a>
            <RunActions run={run} />
          </>
        }
      >
        {run.startedAt ? 'Started' : 'Requested'} <When at={run.startedAt ?? run.createdAt} /> by{' '}
        {parentId === null ? `a ${startedBy}` : <a href={linkTo('run', { id: String(parentId) })}>run #{parentId}</a>}
        {run.endedAt && ` · took ${elapsed(run)}`}
      </PageHead>
      {reason && <p className="notice bad text">{reason}</p>}

      <Card
        title="Graph"
        actions={
          <span className="muted">Solid links held, dashed ones did not, and dotted ones were not evaluated</span>
        }
      >
        <RunGraph run={run} />
      </Card>
      <Card title="Tasks">
        <Table columns={['Task', 'Status', 'Took#', 'Tries#', 'Rows#', 'Failed rows#', 'Reason']}>
          {tasks.map((task) => (
            <TaskLine key={task.name} {...task} />
          ))}
        </Table>
      </Card>
      <Card title="Links">
        <Table columns={['Link', 'On', 'Result', 'Condition']}>
          {[...links.entries()].map(([index, link]) => (
            <LinkLine key={index} {...link} hasEnded={run.endedAt !== null} />
          ))}
        </Table>
      </Card>
    </>
  );
}

function TaskLine(task: RunTask) {
  return (
    <tr>
      <th scope="row" className="one-line">
        {task.name} <span className="muted">{task.kind}</span>
        {task.innerRunId !== undefined && (
          <small>
            <a href={linkTo('run', { id: String(task.innerRunId) })}>Run #{task.innerRunId}</a>
          </small>
        )}
      </th>
      <td>
        <Badge status={shownStatus(task)} />
      </td>
      <td className="number">{elapsed(task)}</td>
      <td className="number">{task.tries}</td>
      <td className="number">{task.successRows}</td>
      <td className="number">{task.failedRows}</td>
      <td className="wide text">
        {task.skipReason ?? task.errorMessage}
        {task.errorCode && <span className="muted"> {task.errorCode}</span>}
      </td>
    </tr>
  );
}

function LinkLine({ from, to, on, condition, held, error, hasEnded }: RunLink & { hasEnded: boolean }) {
  const unknown = hasEnded ? 'not evaluated' : 'not yet known';

  return (
    <tr>
      <th scope="row" className="one-line">
        {from} → {to}
      </th>
      <td>{on}</td>
      <td className={held ? 'one-line' : 'one-line muted'}>
        {held === null ? unknown : held ? 'held' : 'did not hold'}
      </td>
      <td className="wide text">
        {condition && <span className="code">{condition}</span>}
        {error && <span className="alarm"> {error}</span>}
      </td>
    </tr>
  );
}
