import type { ComponentProps } from 'react';

/** A message's content type chooses its format. */
const CONTENT_TYPES = {
  JSON: 'application/json',
  'JSON lines': 'application/jsonl',
  CSV: 'application/csv',
  XML: 'application/xml',
};

export function FormatSelect(props: ComponentProps<'select'>) {
  return (
    <select name="contentType" aria-label="Format" {...props}>
      <option value="">The type's format</option>
      {Object.entries(CONTENT_TYPES).map(([name, contentType]) => (
        <option key={name} value={contentType}>
          {name}
        </option>
      ))}
    </select>
  );
}
