import { useRead } from '../api/hooks.js';

interface TypeSelectProps {
  readonly value: string | undefined;
  readonly onChange: (select: HTMLSelectElement) => void;
  /** The label of the choice of no type. */
  readonly none: string;
}

export function TypeSelect({ value, onChange, none }: TypeSelectProps) {
  const known = useRead('status', {}).data?.types.map(({ type }) => type) ?? [];

  return (
    <select name="type" aria-label="Type" value={value ?? ''} onChange={({ target }) => onChange(target)}>
      <option value="">{none}</option>
      {[...new Set(value ? [...known, value] : known)].map((type) => (
        <option key={type}>{type}</option>
      ))}
    </select>
  );
}
