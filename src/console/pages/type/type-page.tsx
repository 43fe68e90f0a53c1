import { useState } from 'react';
import { useRead } from '../../api/hooks.js';
import { FlowDiagram } from '../../flow/flow-diagram.js';
import { FlowTable } from '../../flow/flow-table.js';
import { ActivityChart, PeriodSelect } from '../../parts/activity-chart.js';
import { Badge } from '../../parts/badge.js';
import { Form } from '../../parts/form.js';
import { counted, duration } from '../../parts/format.js';
import { Card, PageHead, Pairs } from '../../parts/layout.js';
import { Loaded } from '../../parts/states.js';
import { goTo, linkTo, type Params } from '../../shell/location.js';
import { RetryingCard } from './retrying-card.js';
import { DisabledNotice, stateOf, TypeSwitch } from './type-state.js';

export function TypePage({ type = '' }: Params) {
  const [hours, setHours] = useState(1);
  const description = useRead('describeType', { type });
  const activity = useRead('activity', { hours });
  const status = useRead('status', {}).data?.types.find((each) => each.type === type);
  const workers = useRead('listWorkers', {}).data?.workers;
  const isWorkflow = description.data?.steps.length === 0;

  return (
    <>
      <PageHead
        title={type}
        badge={status && <Badge status={stateOf(status, workers).state} />}
        actions={
          <>
            <Form onSubmit={({ id }) => goTo('message', { type, record: id?.trim() })}>
              <input
                name="id"
                type="search"
                required
                aria-label="Message id"
                placeholder="Find a message by id"
                aria-keyshortcuts="/"
              />
            </Form>
            <a className="button" href={linkTo('dead', { type })}>
              {status ? counted(status.dead, 'dead letter') : 'Dead letters'}
            </a>
            {isWorkflow ? (
              <a className="button" href={linkTo('runs', { workflow: type })}>
                Its runs
              </a>
            ) : (
              !status?.isDelivery && (
                <a className="button" href={linkTo('trace', { type })}>
                  Trace a message
                </a>
              )
            )}
            {status?.enabled && <TypeSwitch status={status} />}
          </>
        }
      >
        {description.data?.description}
      </PageHead>
      {status && <DisabledNotice status={status} />}
      {status?.held && (
        <p className="notice bad">
          <span className="grow text">
            <b>It is held, and its messages wait.</b> {status.held}
          </span>
        </p>
      )}

      <Loaded query={description}>
        {(found) => (
          <>
            <div className="columns">
              <Card title="Definition">
                <div className="padded">
                  <Pairs
                    pairs={{
                      File: found.file,
                      ...(!status?.isDelivery && { Queue: found.queue }),
                      ...(found.webhook && { Webhook: `POST /hooks/${type}, verified as ${found.webhook}` }),
                      ...(found.tenancy.length > 0 && { Tenants: found.tenancy.join(', ') }),
                      ...(!isWorkflow && { Commits: `after each ${found.commit}` }),
                      Retries: `${counted(found.retry.attempts, 'attempt')}, after ${found.retry.delaysMs.map(duration).join(', ')}`,
                      Backlog:
                        status &&
                        `${status.queued ?? '?'} queued, ${status.waiting} waiting, ${status.retrying} retrying`,
                    }}
                  />
                </div>
              </Card>
              <Card title="Messages" actions={<PeriodSelect hours={hours} onChange={setHours} />}>
                <Loaded query={activity}>{(data) => <ActivityChart activity={data} type={type} />}</Loaded>
              </Card>
            </div>
            <RetryingCard type={type} />
            {!isWorkflow && (
              <div className="columns">
                <Card title="Flow">
                  <FlowDiagram steps={found.steps} />
                </Card>
                <Card title="Flow control">
                  <FlowTable type={found} />
                </Card>
              </div>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}
