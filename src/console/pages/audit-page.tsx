import type { AuditEntry, AuditItem } from '../../store/audit.js';
import { useRead } from '../api/hooks.js';
import { counted, number } from '../parts/format.js';
import { Card, PageHead, Table } from '../parts/layout.js';
import { CursorPager, cursorOf, PAGE_SIZE, PastTheEnd } from '../parts/pager.js';
import { Empty, Loaded } from '../parts/states.js';
import { When } from '../parts/when.js';
import { linkTo, type Params } from '../shell/location.js';

/** Details that the log already gives as a count, as links to messages, or in the line of a stop. */
const SAID_OTHERWISE = ['all', 'ids', 'replay', 'stopped'];

export function AuditPage(params: Params) {
  const before = Number(cursorOf(params)) || undefined;
  const query = useRead('listAudit', { limit: PAGE_SIZE + 1, before });

  return (
    <>
      <PageHead title="Audit">Who changed what, from the console, the API or the command line.</PageHead>
      <Card title="Changes">
        <Loaded query={query}>
          {({ entries }) =>
            entries.length === 0 && before ? (
              <PastTheEnd />
            ) : entries.length === 0 ? (
              <Empty title="Nothing has been changed">
                Each enable, disable, edit, replay, discard, purge, run and static check is recorded here.
              </Empty>
            ) : (
              <Table columns={['When', 'Who', 'Action', 'Type', 'Count#', 'Detail']}>
                {entries.slice(0, PAGE_SIZE).map((entry) => (
                  <Entry key={entry.id} {...entry} />
                ))}
              </Table>
            )
          }
        </Loaded>
        <CursorPager page="audit" params={params} items={query.data?.entries ?? []} />
      </Card>
    </>
  );
}

function Entry({ id, at, actor, action, type, affected, detail, items, stoppedReplay }: AuditEntry) {
  const { key, run, cause, causeStep, causeCode, ...others } = detail;
  const named = typeof key === 'string' && type ? [{ type, key, id: key.split('\u001f')[0] ?? '', row: null }] : [];

  return (
    <tr>
      <td className="one-line">
        <When at={at} />
      </td>
      <td className="one-line">{actor}</td>
      <th scope="row" className="one-line">
        {action}
      </th>
      <td className="named">{type}</td>
      <td className="number">{typeof affected === 'number' && number(affected)}</td>
      <td className="wide text">
        {(items.length > 0 ? items : named).map((item) => (
          <Item key={`${item.type} ${item.key} ${item.row}`} item={item} />
        ))}
        {items.length > 0 && items.length < (affected ?? 0) && (
          <span className="muted">and more: rowgate audit --entry {id}. </span>
        )}
        {typeof run === 'number' && <a href={linkTo('run', { id: String(run) })}>Run #{run}</a>}
        {stoppedReplay && (
          <span>
            The replay of {counted(stoppedReplay.total, 'message')} that {stoppedReplay.actor} began{' '}
            <When at={stoppedReplay.at} />
          </span>
        )}
        {cause !== undefined &&
          ['One cause', causeStep && `at step ${causeStep}`, causeCode && `with code ${causeCode}`]
            .filter(Boolean)
            .join(' ')}{' '}
        <span className="muted">
          {Object.entries(others)
            .filter(([name, value]) => !SAID_OTHERWISE.includes(name) && String(value) !== '')
            .map(([name, value]) => `${name}: ${value}`)
            .join(', ')}
        </span>
      </td>
    </tr>
  );
}

/** A row may be that of a load, which has no page. */
function Item({ item: { type, id, key, row } }: { item: AuditItem }) {
  if (key === null || row !== null) return <span className="code">{`${id ?? type} row ${row}`} </span>;

  return (
    <>
      <a className="lead code" href={linkTo('message', { type, record: key })}>
        {id}
      </a>{' '}
    </>
  );
}
