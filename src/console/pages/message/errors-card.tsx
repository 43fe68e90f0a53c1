import type { LoggedError } from '../../../store/messages/details.js';
import { codeText } from '../../parts/format.js';
import { Card, Table } from '../../parts/layout.js';
import { When } from '../../parts/when.js';

interface ErrorsCardProps {
  /** Oldest first. */
  readonly errors: readonly LoggedError[];
  readonly chosen: LoggedError | undefined;
  readonly onChoose: (index: number) => void;
}

export function ErrorsCard({ errors, chosen, onChoose }: ErrorsCardProps) {
  const newestFirst = [...errors.entries()].toReversed();

  return (
    <Card title="Attempts and errors">
      <div className="limited">
        <Table columns={['Attempt#', 'Row#', 'Error', 'Path~']}>
          {newestFirst.map(([index, error]) => (
            <tr key={index} className={error === chosen ? 'chosen' : undefined}>
              <td className="number">{error.attempt}</td>
              <td className="number">{error.row}</td>
              <td className="wide text">
                {error.message}
                <small>
                  <When at={error.at} />
                  {[
                    error.step && `step ${error.step}`,
                    error.code && codeText(error.code),
                    error.severity === 'fatal' && 'ended the job',
                  ]
                    .filter(Boolean)
                    .map((fact) => ` · ${fact}`)}
                </small>
              </td>
              <td>
                <button type="button" className="lead" aria-pressed={error === chosen} onClick={() => onChoose(index)}>
                  Path
                </button>
              </td>
            </tr>
          ))}
        </Table>
      </div>
    </Card>
  );
}
