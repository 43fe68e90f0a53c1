import type { RunSummary } from '../../../store/workflows/find-runs.js';
import { useRead } from '../../api/hooks.js';
import { Badge } from '../../parts/badge.js';
import { elapsed } from '../../parts/format.js';
import { Card, PageHead, Table } from '../../parts/layout.js';
import { CursorPager, cursorOf, PAGE_SIZE, PastTheEnd } from '../../parts/pager.js';
import { Empty, Loaded } from '../../parts/states.js';
import { When } from '../../parts/when.js';
import { linkTo, type Params } from '../../shell/location.js';
import { RunActions } from './run-actions.js';
import { WorkflowsCard } from './workflows-card.js';

export function RunsPage(params: Params) {
  const { workflow, status } = params;
  const before = Number(cursorOf(params)) || undefined;
  const query = useRead('listRuns', { workflow, status, before, limit: PAGE_SIZE + 1 });

  const actions = (
    <>
      {(workflow || status) && (
        <a className="button" href={linkTo('runs')}>
          All runs
        </a>
      )}
      {!status && (
        <a className="button" href={linkTo('runs', { workflow, status: 'failed' })}>
          Only failed
        </a>
      )}
    </>
  );

  return (
    <>
      <PageHead title="Workflows" />
      {!before && <WorkflowsCard only={workflow} />}
      <Card title={workflow ? `Runs of ${workflow}` : 'Runs'} actions={actions}>
        <Loaded query={query}>
          {({ runs }) =>
            runs.length === 0 && before ? (
              <PastTheEnd />
            ) : runs.length === 0 ? (
              <Empty title={status ? `No ${status} runs` : 'No runs'}>
                A workflow starts by its schedule, by a message, from here or by <kbd>rowgate run NAME</kbd>.
              </Empty>
            ) : (
              <Table columns={['Run', 'Status', 'Started', 'By', 'Took#', 'Reason', 'Actions~']}>
                {runs.slice(0, PAGE_SIZE).map((run) => (
                  <RunLine key={run.id} {...run} />
                ))}
              </Table>
            )
          }
        </Loaded>
        <CursorPager page="runs" params={params} items={query.data?.runs ?? []} />
      </Card>
    </>
  );
}

function RunLine(run: RunSummary) {
  return (
    <tr>
      <th scope="row" className="one-line">
        <a className="lead" href={linkTo('run', { id: String(run.id) })}>
          {run.workflow} #{run.id}
        </a>
      </th>
      <td>
        <Badge status={run.status} />
      </td>
      <td>
        <When at={run.startedAt ?? run.createdAt} />
      </td>
      <td>{run.startedBy}</td>
      <td className="number">{elapsed(run)}</td>
      <td className="wide">
        <span className="text two-lines">{run.reason}</span>
      </td>
      <td className="number">
        <RunActions run={run} />
      </td>
    </tr>
  );
}
