import { useState } from 'react';
import type { MessageDetail } from '../../../admin/messages/show-message.js';
import type { LoggedError } from '../../../store/messages/details.js';
import { REFRESH_MS, useCaller, useRead } from '../../api/hooks.js';
import { PathCard } from '../../flow/path-card.js';
import { Badge, toneOf } from '../../parts/badge.js';
import { codeText, counted } from '../../parts/format.js';
import { Card, PageHead, Pairs } from '../../parts/layout.js';
import { hasFailed, Loaded } from '../../parts/states.js';
import { When } from '../../parts/when.js';
import { linkTo, type Params } from '../../shell/location.js';
import { DeadActions } from '../dead/dead-actions.js';
import { BodyCard } from './body-card.js';
import { ErrorsCard } from './errors-card.js';

export function MessagePage({ type = '', record = '' }: Params) {
  const refreshMs = (found?: MessageDetail) => (found?.status === 'waiting' ? 500 : REFRESH_MS);
  const query = useRead('showMessage', { type, key: record }, refreshMs);

  return (
    <>
      {!query.data && hasFailed(query) && <PageHead title={`A message of ${type}`} />}
      <Loaded query={query}>{(message) => <Message key={`${type} ${record}`} message={message} />}</Loaded>
    </>
  );
}

function Message({ message }: { message: MessageDetail }) {
  const { type, id, key, status, attempts, updatedAt, errors, envelope } = message;
  const [chosenIndex, choose] = useState<number>();
  const latest = errors.findLast(({ step }) => step === message.step) ?? errors.at(-1);
  const chosen = chosenIndex === undefined ? latest : errors[chosenIndex];
  const isSettled = status === 'succeeded' && chosenIndex === undefined;
  const headers = Object.entries(envelope?.headers ?? {}).map(([name, value]) => [
    `Header ${name}`,
    JSON.stringify(value),
  ]);

  return (
    <>
      <PageHead
        title={id}
        badge={<Badge status={status} />}
        actions={
          status === 'dead' && (
            <DeadActions
              selection={{ type, key }}
              count={1}
              shown={message.shown}
              partlyApplied={message.partlyApplied}
            />
          )
        }
      >
        <a href={linkTo('type', { type })}>{type}</a> · {counted(attempts, 'attempt')} · {status}{' '}
        <When at={updatedAt} />
      </PageHead>
      <Verdict message={message} />

      <div className="columns">
        <PathCard
          type={type}
          path={isSettled ? undefined : pathOf(chosen)}
          actions={
            !isSettled &&
            chosen?.row && (
              <span className="muted">
                Row {chosen.row}, attempt {chosen.attempt}
              </span>
            )
          }
        />
        <div className="stack">
          <BodyCard message={message} />
          {errors.length > 0 && (
            <ErrorsCard errors={errors} chosen={isSettled ? undefined : chosen} onChoose={choose} />
          )}
          {envelope && (
            <Card title="Envelope">
              <div className="padded">
                <Pairs
                  pairs={{
                    "Broker's id": envelope.id,
                    Name: envelope.name,
                    'Content type': envelope.contentType,
                    'Routing key': envelope.routingKey,
                    Sent: envelope.timestampMs && new Date(envelope.timestampMs).toJSON(),
                    ...Object.fromEntries(headers),
                  }}
                />
              </div>
            </Card>
          )}
        </div>
      </div>
    </>
  );
}

/** What became of the message, in a sentence. */
function Verdict({ message }: { message: MessageDetail }) {
  const { type, status, step, code, reason, cause, dueAt, partlyApplied, duplicates, duplicatedAt } = message;
  const where = `${step ? `at step ${step}` : 'before any step'}${code ? `, with ${codeText(code)}` : ''}`;
  const lacksRows = status === 'succeeded' && message.rejectedRows > 0;
  const onceFailed = status === 'discarded' || message.errors.length > 0;

  const headline = {
    dead: `It failed ${where}.`,
    retrying: `It stopped ${where}, and will be tried again.`,
    waiting: 'It is waiting for a worker.',
    succeeded: lacksRows
      ? `It has succeeded, but with ${counted(message.rejectedRows, 'row')} still rejected.`
      : 'It has succeeded, and its work is committed.',
    discarded: 'It was discarded, and will not run. Any work that it had committed stays.',
  }[status];

  return (
    <div className={`notice ${lacksRows ? 'warn' : toneOf(status)}`} role="status">
      <div className="grow">
        <b>{headline}</b>{' '}
        {status === 'retrying' && dueAt && (
          <>
            Due <When at={dueAt} />.
          </>
        )}
        {reason && status !== 'waiting' && status !== 'succeeded' && <p className="text large">{reason}</p>}
        {partlyApplied && <p>Part of it has committed. That work stays, and will not run again.</p>}
        {duplicatedAt && (
          <p>
            Dropped {counted(duplicates, 'duplicate')} of it{duplicates > 1 && ', the last'} <When at={duplicatedAt} />.
          </p>
        )}
      </div>
      {message.rejectedRows > 0 && <RejectedRowsLink message={message} />}
      {(cause || onceFailed) && (
        <a className="button" href={linkTo('dead', cause ? { type, cause } : {})}>
          {cause ? 'All with this cause' : 'Back to dead letters'}
        </a>
      )}
    </div>
  );
}

/** The read-only token may not be shown the id, and cannot choose by it then. */
function RejectedRowsLink({ message: { type, id } }: { message: MessageDetail }) {
  const isReadOnly = useCaller().data?.isReadOnly;

  return (
    <a className="button" href={linkTo('rejected', { type, message: isReadOnly ? undefined : id })}>
      {isReadOnly ? "Its type's rejected rows" : 'Its rejected rows'}
    </a>
  );
}

function pathOf(error: LoggedError | undefined) {
  return { steps: error?.path ?? [], failedAt: error?.step ?? null };
}
