import type { LiveWorker } from '../../../store/workers.js';
import { Badge } from '../../parts/badge.js';
import { compact, counted, sum } from '../../parts/format.js';
import { Card, Table } from '../../parts/layout.js';
import { Empty } from '../../parts/states.js';
import { When } from '../../parts/when.js';

export function WorkersCard({ workers }: { workers: readonly LiveWorker[] }) {
  return (
    <Card title="Workers">
      {workers.length === 0 ? (
        <Empty title="No worker has reported">Each reports to the database every few seconds. See their logs.</Empty>
      ) : (
        <Table columns={['Host', 'State', 'Runs', 'Started', 'Last heard', 'Per second#']}>
          {workers.map(({ id, host, pid, isSilent, problems, rates, startedAt, seenAt }) => (
            <tr key={id}>
              <th scope="row">
                {host} <span className="muted">process {pid}</span>
              </th>
              <td className="text">
                <Badge status={isSilent ? 'silent' : problems.length > 0 ? 'not ready' : 'ready'} />{' '}
                {problems.join('; ')}
              </td>
              <td title={Object.keys(rates).join('\n')}>{counted(Object.keys(rates).length, 'type')}</td>
              <td>
                <When at={startedAt} />
              </td>
              <td>
                <When at={seenAt} />
              </td>
              <td className="number">{isSilent ? '' : compact(sum(Object.values(rates), Number))}</td>
            </tr>
          ))}
        </Table>
      )}
    </Card>
  );
}
