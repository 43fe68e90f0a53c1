import { useRead } from '../../api/hooks.js';
import { number } from '../../parts/format.js';
import { Card, Table } from '../../parts/layout.js';
import { hasFailed, Loaded } from '../../parts/states.js';
import { When } from '../../parts/when.js';
import { linkTo } from '../../shell/location.js';
import { DeadActions } from './dead-actions.js';

export function CausesCard({ type: chosen }: { type: string | undefined }) {
  const query = useRead('deadCauses', {});
  const { causes = [], total = 0 } = query.data ?? {};
  const listed = causes.filter(({ type }) => chosen === undefined || type === chosen);
  if (listed.length === 0 && !hasFailed(query)) return null;

  return (
    <Card
      title="By cause"
      actions={
        total > causes.length && (
          <span className="muted">
            The largest {causes.length} of {number(total)}
          </span>
        )
      }
    >
      <Loaded query={query}>
        {() => (
          <Table columns={['Count#', 'Cause', 'First', 'Latest', 'Actions~']}>
            {listed.map(({ cause, count, type, step, code, reason, firstAt, lastAt, shown }) => (
              <tr key={cause}>
                <td className="number alarm large">{number(count)}</td>
                <th scope="row" className="wide">
                  <a className="lead text two-lines" href={linkTo('dead', { type, cause })}>
                    {reason}
                  </a>
                  <small>
                    {type} · {step ? `step ${step}` : 'before any step'}
                    {code && ` · SQLSTATE ${code}`}
                  </small>
                </th>
                <td className="one-line">
                  <When at={firstAt} />
                </td>
                <td className="one-line">
                  <When at={lastAt} />
                </td>
                <td>
                  <div className="actions">
                    <DeadActions selection={{ type, cause }} count={count} shown={shown} />
                  </div>
                </td>
              </tr>
            ))}
          </Table>
        )}
      </Loaded>
    </Card>
  );
}
