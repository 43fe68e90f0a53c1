import type { RowTrace, ShownValues } from '../../../origins/trace/row-trace.js';
import { Badge } from '../../parts/badge.js';
import { counted } from '../../parts/format.js';
import { Card, Pairs, Table } from '../../parts/layout.js';

export function RowSteps({ row }: { row: RowTrace }) {
  return (
    <Card title={`Steps of row ${row.number}`}>
      <div className="padded code">
        <Values values={{ fields: row.fields, variables: row.variables }} />
      </div>
      <Table columns={['Step', 'Values', 'Outcome', 'Then']}>
        {[...row.steps.entries()].map(
          ([index, { step, operation, iteration, values, outcome, rowCount, error, action, transaction, undone }]) => (
            <tr key={index}>
              <th scope="row" className="one-line">
                {step} {iteration.length > 0 && <span className="muted">element {iteration.join('.')}</span>}
                <small className="text">{operation}</small>
              </th>
              <td className="wide code">
                <Values values={values} />
                {error && <p className="alarm text">{error}</p>}
              </td>
              <td>
                <Badge status={outcome ?? (action === 'continue' ? 'skipped' : 'no outcome')} />
                {outcome === 'many' && <small>{counted(rowCount, 'row')}</small>}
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

/** Named values under their roles. A role that has none is left out. */
function Values({ values }: { values: Readonly<Record<string, ShownValues>> }) {
  const linesOf = (shown: ShownValues) => Object.entries(shown).map(([name, value]) => `${name} = ${value}`);
  const pairs = Object.entries(values).map(([role, shown]) => [role, linesOf(shown).join('\n') || null]);
  return <Pairs pairs={Object.fromEntries(pairs)} />;
}
