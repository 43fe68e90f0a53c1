import type { ComponentProps } from 'react';

/** A plain text area: Tab leaves it, as a keyboard user expects. */
export function Editor({ defaultValue, ...props }: ComponentProps<'textarea'> & { defaultValue: string }) {
  const rows = Math.min(Math.max(defaultValue.split('\n').length + 1, 8), 24);
  return <textarea name="body" className="code" spellCheck={false} required {...{ rows, defaultValue }} {...props} />;
}
