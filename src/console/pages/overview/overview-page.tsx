import { useState } from 'react';
import type { Status } from '../../../admin/types/status.js';
import type { Activity, LiveWorker } from '../../../store/workers.js';
import { useRead } from '../../api/hooks.js';
import { ActivityBars, ActivityChart, PeriodSelect } from '../../parts/activity-chart.js';
import { Badge } from '../../parts/badge.js';
import { compact, counted, number, sum } from '../../parts/format.js';
import { Card, PageHead, Table } from '../../parts/layout.js';
import { Empty, Loaded } from '../../parts/states.js';
import { When } from '../../parts/when.js';
import { linkTo } from '../../shell/location.js';
import { DisabledNotice, isDefined, stateOf, TypeSwitch } from '../type/type-state.js';
import { WorkersCard } from './workers-card.js';

interface Overview {
  readonly status: Status;
  readonly workers: readonly LiveWorker[] | undefined;
}

export function OverviewPage() {
  const [hours, setHours] = useState(1);
  const statusQuery = useRead('status', {});
  const workers = useRead('listWorkers', {}).data?.workers;
  const activity = useRead('activity', { hours });

  return (
    <>
      <PageHead title="Overview" actions={<PeriodSelect hours={hours} onChange={setHours} />} />
      <Loaded query={statusQuery}>
        {(status) => (
          <>
            <Attention status={status} workers={statusQuery.isError ? undefined : workers} />
            <Card title="Types">
              <Types status={status} workers={workers} activity={activity.data} />
            </Card>
            <Card title="Messages, on all workers">
              <Loaded query={activity}>{(data) => <ActivityChart activity={data} />}</Loaded>
            </Card>
            {workers && <WorkersCard workers={workers} />}
          </>
        )}
      </Loaded>
    </>
  );
}

/** What needs a person, worst first. */
function Attention({ status, workers }: Overview) {
  const { types, brokerProblem } = status;
  const workflows = useRead('describeWorkflows', {}).data?.workflows;
  const failed = workflows?.flatMap(({ name, lastRun }) =>
    lastRun?.status === 'FAILED' ? [{ name, ...lastRun }] : [],
  );
  const live = workers?.filter(({ isSilent }) => !isSilent);
  const dead = sum(types, (type) => type.dead);
  const retried = types.filter(({ retrying }) => retrying > 0);
  const unattended = types.filter((type) => stateOf(type, workers).state === 'no worker').map(({ type }) => type);

  const problems = new Set(live?.flatMap((worker) => worker.problems));
  if (brokerProblem) problems.add(`The broker could not be asked: ${brokerProblem}`);
  if (unattended.length > 0) problems.add(`No live worker runs ${unattended.join(', ')}.`);
  const isWell =
    live &&
    failed &&
    problems.size + failed.length + retried.length + dead === 0 &&
    types.every(({ enabled }) => enabled);

  return (
    <div className="stack tight">
      {isWell && <p className="notice good">Every type is running, and there are no dead letters.</p>}
      {[...problems].map((problem) => (
        <p key={problem} className="notice bad text">
          {problem}
        </p>
      ))}
      {types.map((type) => (
        <DisabledNotice key={type.type} status={type} />
      ))}
      {failed?.map(({ name, id, at }) => (
        <p key={name} className="notice bad">
          <span className="grow text">
            The last run of <b>{name}</b>, begun <When at={at} />, failed.
          </span>
          <a className="button" href={linkTo('run', { id: String(id) })}>
            See the run
          </a>
        </p>
      ))}
      {retried.map(({ type, retrying }) => (
        <p key={type} className="notice warn">
          <span className="grow text">
            <b>{counted(retrying, 'message')}</b> of {type} {retrying === 1 ? 'is' : 'are'} retrying.
          </span>
          <a className="button" href={linkTo('type', { type })}>
            See the retries
          </a>
        </p>
      ))}
      {dead > 0 && (
        <p className="notice bad">
          <span className="grow">
            <b>{counted(dead, 'dead letter')}</b> {dead === 1 ? 'is' : 'are'} waiting for a decision.
          </span>
          <a className="button lead" href={linkTo('dead')}>
            See why
          </a>
        </p>
      )}
    </div>
  );
}

function Types({ status, workers, activity }: Overview & { readonly activity: Activity | undefined }) {
  if (status.types.length === 0) return <Empty title="No types">Define one in the folder config/types.</Empty>;

  return (
    <Table
      columns={['Type', 'State', 'Activity', 'Per second#', 'Queued#', 'Waiting#', 'Retrying#', 'Dead#', 'Actions~']}
    >
      {status.types.map((row) => {
        const { type, queued, waiting, retrying, dead } = row;
        const { state, rate } = stateOf(row, workers);

        return (
          <tr key={type}>
            <th scope="row">
              <a className="lead" href={linkTo(isDefined(row) ? 'type' : 'dead', { type })}>
                {type}
              </a>
            </th>
            <td>
              <Badge status={state} />
            </td>
            <td className="spark">{activity && <ActivityBars activity={activity} type={type} />}</td>
            <Count value={rate} text={compact(rate)} />
            <Count value={queued ?? 0} text={queued === null ? '?' : undefined} />
            <Count value={waiting} />
            <Count value={retrying} />
            {dead === 0 ? (
              <Count value={0} />
            ) : (
              <td className="number">
                <a className="alarm" href={linkTo('dead', { type })}>
                  {number(dead)}
                </a>
              </td>
            )}
            <td className="number">
              <TypeSwitch status={row} />
            </td>
          </tr>
        );
      })}
    </Table>
  );
}

function Count({ value, text = number(value) }: { value: number; text?: string | undefined }) {
  return <td className={value === 0 ? 'number muted' : 'number'}>{text}</td>;
}
