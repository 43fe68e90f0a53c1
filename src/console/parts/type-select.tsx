import { useRead } from '../api/hooks.js';

interface TypeSelectProps {
  readonly value: string | undefined;
  readonly onChange: (select: HTMLSelectElement) => void;
  /** The label of the choice of no type. */
  readonly none: string;
  readonly except?: readonly string[] | undefined;
}

export function TypeSelect({ value, onChange, none, except = [] }: TypeSelectProps) {
  const all = useRead('status', {}).data?.types.map(({ type }) => type) ?? [];
  const known = all.filter((type) => !except.includes(type));

  return (
    <select name="type" aria-label="Type" value={value ?? ''} onChange={({ target }) => onChange(target)}>
      <option value="">{none}</option>
      {[...new Set(value ? [...known, value] : known)].map((type) => (
        <option key={type}>{type}</option>
      ))}
    </select>
  );
}
