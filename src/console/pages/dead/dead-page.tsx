import type { DeadSelection } from '../../../store/dead-letters/dead-selection.js';
import type { DeadLetter } from '../../../store/dead-letters/find-dead.js';
import { REFRESH_MS, useRead } from '../../api/hooks.js';
import { counted } from '../../parts/format.js';
import { Card, PageHead, Table } from '../../parts/layout.js';
import { PAGE_SIZE, Pager, PastTheEnd } from '../../parts/pager.js';
import { Empty, Loaded } from '../../parts/states.js';
import { When } from '../../parts/when.js';
import { linkTo, type Params } from '../../shell/location.js';
import { CausesCard } from './causes-card.js';
import { DeadActions } from './dead-actions.js';
import { DeadFilters } from './dead-filters.js';
import { ReplaysCard } from './replays-card.js';

export function DeadPage(params: Params) {
  const { type, cause, search, id, since, before } = params;
  const offset = Number(params.offset) || 0;
  const selection: DeadSelection = { type, cause, search, since, before, ids: id ? [id] : undefined };
  const isNarrowed = [cause, search, id, since, before].some(Boolean);

  // A search reads every dead letter, so it is not repeated unasked.
  const list = useRead('listDead', { ...selection, limit: PAGE_SIZE, offset }, () => (search ? false : REFRESH_MS));
  const total = list.data?.total ?? 0;

  return (
    <>
      <PageHead title="Dead letters">
        Messages that failed for good. Each stays here until it is replayed or discarded.
      </PageHead>
      <DeadFilters params={params} />
      {!isNarrowed && <ReplaysCard />}
      {!isNarrowed && offset === 0 && <CausesCard type={type} />}

      <Card
        title={total > 0 ? `${counted(total, 'dead letter')}${cause ? ' with this cause' : ''}` : 'Messages'}
        actions={
          total > 0 && (
            <DeadActions
              selection={selection}
              count={total}
              shown={list.data?.shown}
              suffix={total > 1 ? ' all' : ''}
            />
          )
        }
      >
        <Loaded query={list}>
          {({ deadLetters }) => (
            <>
              {deadLetters.length > 0 && <Letters letters={deadLetters} />}
              {deadLetters.length === 0 &&
                (total > 0 ? <PastTheEnd /> : <None isNarrowed={isNarrowed || Boolean(type)} />)}
              <Pager page="dead" params={params} total={total} />
            </>
          )}
        </Loaded>
      </Card>
      {isNarrowed && <ReplaysCard />}
    </>
  );
}

function Letters({ letters }: { letters: readonly DeadLetter[] }) {
  return (
    <Table columns={['Id', 'Type', 'Step', 'Reason', 'Attempts#', 'Died#']}>
      {letters.map(({ type, key, id, step, reason, attempts, deadAt }) => (
        <tr key={`${type} ${key}`}>
          <th scope="row">
            <a className="lead code id" href={linkTo('message', { type, record: key })}>
              {id}
            </a>
          </th>
          <td className="named">{type}</td>
          <td className="named">{step}</td>
          <td className="wide">
            <span className="text two-lines">{reason}</span>
          </td>
          <td className="number">{attempts}</td>
          <td className="number">
            <When at={deadAt} />
          </td>
        </tr>
      ))}
    </Table>
  );
}

function None({ isNarrowed }: { isNarrowed: boolean }) {
  if (!isNarrowed) return <Empty title="No dead letters">No message is waiting for a decision.</Empty>;

  return (
    <Empty title="No dead letter matches">
      <a href={linkTo('dead')}>Show all dead letters</a>
    </Empty>
  );
}
