import type { CheckSummaryRow } from '../../../store/check-runs.js';
import { useRead } from '../../api/hooks.js';
import { Badge } from '../../parts/badge.js';
import { number } from '../../parts/format.js';
import { Card, PageHead, Table } from '../../parts/layout.js';
import { Empty, Loaded } from '../../parts/states.js';
import { When } from '../../parts/when.js';
import { linkTo } from '../../shell/location.js';
import { NO_CHECK } from './no-check.js';
import { StaticChecksCard } from './static-checks-card.js';

export function ChecksPage() {
  const query = useRead('checkSummary', {});

  return (
    <>
      <PageHead title="Checks">
        The rows that are still rejected for each check, and what its latest run found.
      </PageHead>
      <Card title="Latest results">
        <Loaded query={query}>
          {({ checks }) =>
            checks.length === 0 ? (
              <Empty title="No check has run">
                A type's checks run with its messages and files, and a static one by <kbd>rowgate check NAME</kbd>.
              </Empty>
            ) : (
              <Table columns={['Open rows#', 'Check', 'Of', 'Table', 'Message', 'Ran#']}>
                {checks.map((check) => (
                  <CheckLine key={`${check.origin} ${check.check} ${check.table}`} {...check} />
                ))}
              </Table>
            )
          }
        </Loaded>
      </Card>
      <StaticChecksCard />
    </>
  );
}

function CheckLine({ origin, control, check, kind, table, message, errors, open, checkedAt }: CheckSummaryRow) {
  const noCheck = NO_CHECK.get(check);

  return (
    <tr>
      <td className="number alarm large">
        {open > 0 ? number(open) : <Badge status={errors > 0 ? 'none open' : 'passed'} />}
      </td>
      <th scope="row" className="one-line">
        {open > 0 ? (
          <a className="lead" href={linkTo('rejected', { type: origin, check })}>
            {noCheck?.name ?? check}
          </a>
        ) : (
          check
        )}
        <small>{kind}</small>
      </th>
      <td className="named">
        {origin}
        <small>{control}</small>
      </td>
      <td className="named">{table}</td>
      <td className="wide text">
        {noCheck ? `Rows that ${noCheck.predicate}` : (message ?? 'Broken in an earlier run')}
      </td>
      <td className="number">
        {checkedAt && (
          <>
            <When at={checkedAt} />
            <small>found {number(errors)}</small>
          </>
        )}
      </td>
    </tr>
  );
}
