import type { RowTrace } from '../../../origins/trace/row-trace.js';
import { Badge } from '../../parts/badge.js';
import { Card, Pairs, Table } from '../../parts/layout.js';

export function RowSteps({ row }: { row: RowTrace }) {
  return (
    <Card title={`Steps of row ${row.number}`}>
      <Table columns={['Step', 'Values', 'Outcome', 'Then']}>
        {[...row.steps.entries()].map(
          ([index, { step, operation, iteration, values, outcome, error, action, transaction, undone }]) => (
            <tr key={index}>
              <th scope="row" className="one-line">
                {step} {iteration.length > 0 && <span className="muted">#{iteration.join('.')}</span>}
                <small className="text">{operation}</small>
              </th>
              <td className="wide code">
                <Pairs
                  pairs={Object.fromEntries(
                    Object.entries(values).map(([role, shown]) => [
                      role,
                      Object.entries(shown)
                        .map(([name, value]) => `${name} = ${value}`)
                        .join('\n'),
                    ]),
                  )}
                />
                {error && <p className="alarm text">{error}</p>}
              </td>
              <td>
                {outcome && <Badge status={outcome} />}
                {undone && <small>undone</small>}
              </td>
              <td className="one-line">
                {action}
                {transaction !== 'none' && <small>{transaction}</small>}
              </td>
            </tr>
          ),
        )}
      </Table>
    </Card>
  );
}
