import { REFRESH_MS, useRead } from '../../api/hooks.js';
import { Filters } from '../../parts/filters.js';
import { counted } from '../../parts/format.js';
import { Card, PageHead, Table } from '../../parts/layout.js';
import { CursorPager, cursorOf, PAGE_SIZE, PastTheEnd } from '../../parts/pager.js';
import { Empty, Loaded } from '../../parts/states.js';
import type { Params } from '../../shell/location.js';
import { NO_CHECK } from './no-check.js';
import { Discard, Recycle } from './rejected-actions.js';
import { RejectedLine } from './rejected-line.js';

export function RejectedPage(params: Params) {
  const { type, check, message, search } = params;
  const selection = { type, check, messageId: message, search };
  const after = cursorOf(params);
  const types = useRead('status', {}).data?.types ?? [];
  const query = useRead('listRejected', { ...selection, after, limit: PAGE_SIZE + 1 }, () =>
    search ? false : REFRESH_MS,
  );

  const { total = 0, rows = [], shown } = query.data ?? {};
  const isType = (name: string) => types.some((each) => each.type === name && each.queue !== null);
  const chosen = { selection, count: total, shown };
  const of = message ? ` of ${message}` : '';
  const broke = check ? ` that ${NO_CHECK.get(check)?.predicate ?? `broke ${check}`}` : '';

  const actions = total > 1 && (
    <>
      {(!type || isType(type)) && <Recycle {...chosen} />}
      <Discard {...chosen}>
        They will never load, not even when their messages are replayed. Of a row that a static check has removed from
        its table, this is the only copy.
      </Discard>
    </>
  );

  return (
    <>
      <PageHead title="Rejected rows">
        Rows that broke a check or logged an error, oldest first. Mend a row, then recycle it.
      </PageHead>

      <Filters
        page="rejected"
        params={params}
        placeholder="Text in the reason or the row"
        paramsFor={(values) => (values.type === type ? { check, message } : {})}
      />

      <Card title={total > 0 ? `${counted(total, 'row')}${of}${broke}` : 'Rows'} actions={actions}>
        <Loaded query={query}>
          {() =>
            rows.length > 0 ? (
              <Table columns={['From', 'Reason and row', 'Rejected', 'Actions~']}>
                {rows.slice(0, PAGE_SIZE).map((row) => (
                  <RejectedLine key={row.id} row={row} isOfType={isType(row.type)} />
                ))}
              </Table>
            ) : after ? (
              <PastTheEnd />
            ) : (
              <Empty title={type || check || message || search ? 'No rejected row matches' : 'No rejected rows'}>
                A row leaves this list once it has loaded.
              </Empty>
            )
          }
        </Loaded>
        <CursorPager page="rejected" params={params} items={rows} />
      </Card>
    </>
  );
}
