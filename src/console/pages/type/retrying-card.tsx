import { useRead } from '../../api/hooks.js';
import { Card, Table } from '../../parts/layout.js';
import { When } from '../../parts/when.js';
import { linkTo } from '../../shell/location.js';

export function RetryingCard({ type }: { type: string }) {
  const messages = useRead('listRetrying', { type }).data?.messages ?? [];
  if (messages.length === 0) return null;

  return (
    <Card title="Latest retries">
      <Table columns={['Id', 'Step', 'Reason', 'Attempts#', 'Next#']}>
        {messages.map(({ id, key, step, reason, attempts, dueAt }) => (
          <tr key={key}>
            <th scope="row">
              <a className="lead code cut" href={linkTo('message', { type, record: key })} title={id}>
                {id}
              </a>
            </th>
            <td>{step}</td>
            <td className="wide">
              <span className="text two-lines">{reason}</span>
            </td>
            <td className="number">{attempts}</td>
            <td className="number">{dueAt && <When at={dueAt} />}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}
