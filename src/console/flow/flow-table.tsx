import type { RuleDescription, StepDescription, TypeDescription } from '../../admin/types/describe-type.js';
import { Badge } from '../parts/badge.js';
import { Table } from '../parts/layout.js';
import { waysOf } from './ways.js';

const ACTIONS = { continue: 'continue', nextItem: 'next item', nextRow: 'next row', goto: 'go to', endJob: 'end job' };

export function FlowTable({ type }: { type: TypeDescription }) {
  return (
    <Table columns={['Step', 'Outcome', 'Action', 'Logging', 'Transaction', 'Exit status']}>
      {flatten(type.steps, '').map(({ step, number }) => {
        const ways = waysOf(step, (one, other) => sameness(one) === sameness(other));

        return ways.map(({ label, rule }, index) => (
          <tr key={`${step.name} ${label}`} className={index > 0 ? 'continued' : undefined}>
            {index === 0 && (
              <th scope="rowgroup" rowSpan={ways.length} className="one-line">
                <span className="muted">{number}</span> {step.name}
                {step.when && <small className="code text">when {step.when}</small>}
              </th>
            )}
            <td className="one-line">{label}</td>
            <td className="one-line">
              {ACTIONS[rule.action]} {rule.action === 'goto' && rule.target}
            </td>
            <td className={rule.log ? 'text' : 'muted'}>{rule.log === true ? 'error log' : rule.log || '–'}</td>
            <td className={rule.transaction === 'none' ? 'muted' : undefined}>
              {rule.transaction.replace('none', '–')}
            </td>
            <td>
              <ExitStatus rule={rule} />
            </td>
          </tr>
        ));
      })}
    </Table>
  );
}

/** A job that has a rejected row ends as failed. */
function ExitStatus({ rule }: { rule: RuleDescription }) {
  if (rule.action === 'endJob') return <Badge status={rule.target ?? ''} />;
  return rule.log === false ? <span className="muted">–</span> : <Badge status="failed" />;
}

function sameness({ outcome: _, ...rule }: RuleDescription): string {
  return JSON.stringify(rule);
}

function flatten(steps: readonly StepDescription[], prefix: string): { step: StepDescription; number: string }[] {
  return steps.flatMap((step, index) => {
    const number = `${prefix}${index + 1}`;
    return [{ step, number }, ...flatten(step.steps, `${number}.`)];
  });
}
