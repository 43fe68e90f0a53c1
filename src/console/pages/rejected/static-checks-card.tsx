import { change, useRead } from '../../api/hooks.js';
import { Ask } from '../../parts/ask.js';
import type { FormValues } from '../../parts/form.js';
import { counted } from '../../parts/format.js';
import { Card, Table } from '../../parts/layout.js';
import { hasFailed, Loaded } from '../../parts/states.js';

export function StaticChecksCard() {
  const query = useRead('listStaticChecks', {}, () => false);
  if (!query.data?.checks.length && !hasFailed(query)) return null;

  return (
    <Card title="Static checks">
      <Loaded query={query}>
        {({ checks }) => (
          <Table columns={['Name', 'Table', 'Actions~']}>
            {checks.map(({ name, table }) => (
              <tr key={name}>
                <th scope="row" className="one-line">
                  {name}
                </th>
                <td className="wide text">{table}</td>
                <td>
                  <RunCheck check={name} table={table} />
                </td>
              </tr>
            ))}
          </Table>
        )}
      </Loaded>
    </Card>
  );
}

function RunCheck({ check, table }: { check: string; table: string }) {
  async function run({ remove }: FormValues): Promise<string> {
    const { rejected, removed } = await change('runStaticCheck', { check, remove: remove !== undefined });
    if (rejected === 0) return `Every row of ${table} passed.`;
    return `${counted(rejected, 'row')} of ${table} rejected${removed > 0 ? ' and removed' : ''}.`;
  }

  return (
    <Ask label="Run" title={`Run ${check}?`} onConfirm={run}>
      <p>It reads all of {table}, and lists the rows that break it among the rejected rows.</p>
      <label className="choice">
        <input type="checkbox" name="remove" /> Also delete those rows from the table
      </label>
    </Ask>
  );
}
