import { useRead } from '../api/hooks.js';

interface TypeSelectProps {
  readonly value: string | undefined;
  readonly onChange: (type: string | undefined) => void;
  /** The label of the choice of no type. */
  readonly none: string;
}

export function TypeSelect({ value, onChange, none }: TypeSelectProps) {
  const known = useRead('status', {}).data?.types.map(({ type }) => type) ?? [];

  return (
    <select aria-label="Type" value={value ?? ''} onChange={({ target }) => onChange(target.value || undefined)}>
      <option value="">{none}</option>
      {[...new Set(value ? [...known, value] : known)].map((type) => (
        <option key={type}>{type}</option>
      ))}
    </select>
  );
}
