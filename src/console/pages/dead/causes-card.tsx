import type { DeadCause } from '../../../store/dead-letters/find-dead.js';
import { useRead } from '../../api/hooks.js';
import { codeText, number, sum } from '../../parts/format.js';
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
            {listed.map(({ cause, count, type, step, code, reason, reasons, firstAt, lastAt, shown }) => (
              <tr key={cause}>
                <td className="number alarm large">{number(count)}</td>
                <th scope="row" className="wide">
                  <Reasons href={linkTo('dead', { type, cause })} reason={reason} reasons={reasons} count={count} />
                  <small>
                    {type} · {step ? `step ${step}` : 'before any step'}
                    {code && ` · ${codeText(code)}`}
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

/** A reason stands alone only if every letter has it, or if the others are withheld. */
function Reasons({ href, reason, reasons, count }: Pick<DeadCause, 'reason' | 'reasons' | 'count'> & { href: string }) {
  const [commonest = { reason, count }, ...others] = reasons;
  const unlisted = count - commonest.count - sum(others, (other) => other.count);

  return (
    <>
      <a className="lead text two-lines" href={href}>
        {commonest.count < count && `${number(commonest.count)} × `}
        {commonest.reason}
      </a>
      {others.map((other) => (
        <span key={other.reason} className="text two-lines">
          {number(other.count)} × {other.reason}
        </span>
      ))}
      {unlisted > 0 && <small>and {number(unlisted)} more, whose reasons may differ</small>}
    </>
  );
}
