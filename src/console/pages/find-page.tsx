import type { Found, FoundRecord } from '../../store/search/find.js';
import { refresh, useCaller, useRead, useSlowRead } from '../api/hooks.js';
import { Badge } from '../parts/badge.js';
import { Form, type FormValues } from '../parts/form.js';
import { counted, number } from '../parts/format.js';
import { Card, PageHead, Table } from '../parts/layout.js';
import { PAGE_SIZE, Pager, PastTheEnd } from '../parts/pager.js';
import { Empty, Loaded, Problem } from '../parts/states.js';
import { When } from '../parts/when.js';
import { goTo, linkTo, type Params } from '../shell/location.js';

const FOUND_BY = { id: 'Id', tracked: 'Tracked value', body: 'Body' };

export function FindPage(params: Params) {
  function submit({ value }: FormValues): void {
    if (value === params.value) refresh();
    else goTo('find', { value });
  }

  return (
    <>
      <PageHead title="Find">What became of a message, whatever its type and status.</PageHead>
      <Form className="filters" onSubmit={submit}>
        <label className="grow">
          Id, tracked value or text in a body
          <input key={params.value} name="value" type="search" defaultValue={params.value} aria-keyshortcuts="/" />
        </label>
        <button type="submit">Find</button>
      </Form>
      {params.value && <Results value={params.value} params={params} />}
    </>
  );
}

/** What the indexes give is shown at once. Many bodies are read after that, if it is nothing or they are asked for. */
function Results({ value, params }: { value: string; params: Params }) {
  const request = { value, limit: PAGE_SIZE, offset: Number(params.offset) || 0 };
  const first = useRead('findMessages', { ...request, quick: true }, () => false);
  const readsBodies = first.data?.searchedBodies === false && (first.data.total === 0 || Boolean(params.bodies));
  const all = useSlowRead('findMessages', { ...request, bodies: true }, readsBodies);

  const isSearching = readsBodies && all.isFetching;

  return (
    <Loaded query={first}>
      {(indexed) => {
        const found = (readsBodies && !all.isError && all.data) || indexed;
        // The bodies may yet fill a page that lies past the end of what the indexes give.
        const isUnknown = isSearching && request.offset > 0 && found.messages.length === 0;

        return (
          <>
            {isSearching && (
              <p className="notice warn" role="status">
                Searching the kept bodies…
              </p>
            )}
            <Problem error={readsBodies && !isSearching ? all.error : null}>
              <span>The bodies were not searched.</span>
              <button type="button" onClick={() => all.refetch()}>
                Try again
              </button>
            </Problem>
            {!isUnknown && <FoundCard found={found} params={params} offersBodies={!readsBodies} />}
          </>
        );
      }}
    </Loaded>
  );
}

function FoundCard({ found, params, offersBodies }: { found: Found; params: Params; offersBodies: boolean }) {
  const { total, messages, searchedBodies, unreadable } = found;
  const isReadOnly = useCaller().data?.isReadOnly;

  return (
    <>
      {unreadable > 0 && (
        <p className="notice warn">Bodies that cannot be unpacked, and were not searched: {number(unreadable)}.</p>
      )}
      <Card
        title={`${total > 0 ? counted(total, 'message') : 'Messages'}${searchedBodies ? '' : ' by id or tracked value'}`}
        actions={
          offersBodies &&
          !searchedBodies && (
            <a className="button" href={linkTo('find', { value: params.value, bodies: 'yes' })}>
              Search the bodies too
            </a>
          )
        }
      >
        {total > PAGE_SIZE && (
          <p className="padded muted">The first page has the latest messages, and each page is in time order.</p>
        )}
        {messages.length > 0 && <Messages messages={messages} />}
        {messages.length === 0 && (total > 0 ? <PastTheEnd /> : <None searchedBodies={searchedBodies} />)}
        <Pager page="find" params={params} total={total} />
      </Card>
      {isReadOnly && (
        <p className="muted">The read-only token finds nothing by an id or a value that it is not shown.</p>
      )}
    </>
  );
}

function Messages({ messages }: { messages: readonly FoundRecord[] }) {
  return (
    <Table columns={['Id', 'Status', 'Type', 'Tracked', 'Reason', 'Found by', 'When#']}>
      {messages.map(({ type, key, id, status, tracked, reason, rejectedRows, foundBy, updatedAt }) => (
        <tr key={`${type} ${key}`}>
          <th scope="row">
            <a className="lead code id" href={linkTo('message', { type, record: key })}>
              {id}
            </a>
          </th>
          <td>
            <Badge status={status} />
          </td>
          <td className="named">{type}</td>
          <td className="named">
            <Tracked tracked={tracked} />
          </td>
          <td className="wide">
            {status === 'succeeded' && rejectedRows > 0 ? (
              <span className="alarm">{counted(rejectedRows, 'row')} still rejected</span>
            ) : (
              <span className="text two-lines">{reason}</span>
            )}
          </td>
          <td className="one-line">{FOUND_BY[foundBy]}</td>
          <td className="number">
            <When at={updatedAt} />
          </td>
        </tr>
      ))}
    </Table>
  );
}

/** Each value stands before its name, so that a long name is what gets cut. */
function Tracked({ tracked }: Pick<FoundRecord, 'tracked'>) {
  const text = tracked.map(({ name, value }) => `${value} (${name})`).join(', ');

  return (
    <span className="text two-lines" title={text}>
      {text}
    </span>
  );
}

function None({ searchedBodies }: Pick<Found, 'searchedBodies'>) {
  return (
    <Empty title={searchedBodies ? 'No message matches' : 'No message has this id or tracked value'}>
      It may still be in its queue, or past its retention. One that has succeeded is found by its content only if its
      type has <code>track</code> or <code>keepBody</code>.
    </Empty>
  );
}
