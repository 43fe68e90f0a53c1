import type { FoundRecord } from '../../store/search/find.js';
import { refresh, useRead } from '../api/hooks.js';
import { Badge } from '../parts/badge.js';
import { Form, type FormValues } from '../parts/form.js';
import { counted } from '../parts/format.js';
import { Card, PageHead, Table } from '../parts/layout.js';
import { PAGE_SIZE, Pager, PastTheEnd } from '../parts/pager.js';
import { Empty, Loaded } from '../parts/states.js';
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

function Results({ value, params }: { value: string; params: Params }) {
  const request = { value, bodies: Boolean(params.bodies), limit: PAGE_SIZE, offset: Number(params.offset) || 0 };
  // A search may read every kept body, so it is not repeated unasked.
  const found = useRead('findMessages', request, () => false);

  return (
    <Loaded query={found}>
      {({ total, messages, searchedBodies }) => (
        <Card
          title={
            total > 0 ? `${counted(total, 'message')}${searchedBodies ? '' : ' by id or tracked value'}` : 'Messages'
          }
          actions={
            !searchedBodies && (
              <a className="button" href={linkTo('find', { value, bodies: 'yes' })}>
                Search the bodies too
              </a>
            )
          }
        >
          {messages.length > 0 && <Messages messages={messages} />}
          {messages.length === 0 && (total > 0 ? <PastTheEnd /> : <None />)}
          <Pager page="find" params={params} total={total} />
        </Card>
      )}
    </Loaded>
  );
}

function Messages({ messages }: { messages: readonly FoundRecord[] }) {
  return (
    <Table columns={['Id', 'Status', 'Type', 'Tracked', 'Reason', 'Found by', 'When#']}>
      {messages.map(({ type, key, id, status, tracked, reason, foundBy, updatedAt }) => (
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
            <span className="text two-lines">{tracked.map(({ name, value }) => `${name}: ${value}`).join(', ')}</span>
          </td>
          <td className="wide">
            <span className="text two-lines">{reason}</span>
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

function None() {
  return (
    <Empty title="No message matches">
      It may still be in its queue, or past its retention. One that has succeeded is found by its content only if its
      type has <code>track</code> or <code>keepBody</code>.
    </Empty>
  );
}
