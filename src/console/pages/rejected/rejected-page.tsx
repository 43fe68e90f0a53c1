import { REFRESH_MS, useRead } from '../../api/hooks.js';
import { Filters } from '../../parts/filters.js';
import { counted } from '../../parts/format.js';
import { Card, PageHead, Table } from '../../parts/layout.js';
import { PAGE_SIZE, PastTheEnd } from '../../parts/pager.js';
import { Empty, Loaded } from '../../parts/states.js';
import { linkTo, type Params } from '../../shell/location.js';
import { Recycle } from './recycle.js';
import { RejectedLine } from './rejected-line.js';

export function RejectedPage(params: Params) {
  const { type, check, search, after } = params;
  const types = useRead('status', {}).data?.types ?? [];
  const query = useRead('listRejected', { type, check, search, after, limit: PAGE_SIZE }, () =>
    search ? false : REFRESH_MS,
  );
  const { total = 0, rows = [], shown } = query.data ?? {};

  const last = rows[PAGE_SIZE - 1];
  const isType = (name: string) => types.some((each) => each.type === name && each.queue !== null);
  const isNarrowed = Object.keys(params).length > 0;

  const actions = (
    <>
      {last && (
        <a className="button" href={linkTo('rejected', { ...params, after: last.id })}>
          Next
        </a>
      )}
      {type && isType(type) && !check && !search && total > 0 && <Recycle type={type} count={total} shown={shown} />}
      {!type && total > 1 && <span className="muted">Choose a type to recycle all its rows</span>}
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
        paramsFor={(values) => ({ check: values.type === type ? check : undefined })}
      />

      <Card
        title={total > 0 ? `${counted(total, 'row')}${check ? ` that broke ${check}` : ''}` : 'Rows'}
        actions={actions}
      >
        <Loaded query={query}>
          {() =>
            rows.length > 0 ? (
              <Table columns={['From', 'Reason and row', 'Rejected', 'Actions~']}>
                {rows.map((row) => (
                  <RejectedLine key={row.id} row={row} canRun={isType(row.type)} />
                ))}
              </Table>
            ) : after ? (
              <PastTheEnd />
            ) : (
              <Empty title={isNarrowed ? 'No rejected row matches' : 'No rejected rows'}>
                A row leaves this list once it has loaded.
              </Empty>
            )
          }
        </Loaded>
      </Card>
    </>
  );
}
