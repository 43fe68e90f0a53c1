import { useRead } from '../../api/hooks.js';
import { Card, Table } from '../../parts/layout.js';
import { hasFailed, Loaded } from '../../parts/states.js';
import { When } from '../../parts/when.js';
import { linkTo } from '../../shell/location.js';

export function RetryingCard({ type }: { type: string }) {
  const query = useRead('listRetrying', { type });
  const messages = query.data?.messages ?? [];
  if (messages.length === 0 && !hasFailed(query)) return null;

  return (
    <Card title="Latest retries">
      <Loaded query={query}>
        {() => (
          <Table columns={['Id', 'Step', 'Reason', 'Attempts#', 'Next#']}>
            {messages.map(({ id, key, step, reason, attempts, dueAt }) => (
              <tr key={key}>
                <th scope="row">
                  <a className="lead code id" href={linkTo('message', { type, record: key })}>
                    {id}
                  </a>
                </th>
                <td className="named">{step}</td>
                <td className="wide">
                  <span className="text two-lines">{reason}</span>
                </td>
                <td className="number">{attempts}</td>
                <td className="number">{dueAt && <When at={dueAt} />}</td>
              </tr>
            ))}
          </Table>
        )}
      </Loaded>
    </Card>
  );
}
