import type { RowTrace } from '../../../origins/trace/row-trace.js';

const MOST_LISTED = 500;

interface RowSelectProps {
  readonly rows: readonly RowTrace[];
  readonly row: RowTrace;
  readonly onChoose: (number: number) => void;
}

export function RowSelect({ rows, row, onChoose }: RowSelectProps) {
  if (rows.length <= 1) return null;

  return (
    <select aria-label="Row" value={row.number} onChange={({ target }) => onChoose(Number(target.value))}>
      {rows
        .filter((each, index) => index < MOST_LISTED || each === row)
        .map(({ number, rejected }) => (
          <option key={number} value={number}>
            Row {number}
            {rejected && ' (rejected)'}
          </option>
        ))}
    </select>
  );
}
