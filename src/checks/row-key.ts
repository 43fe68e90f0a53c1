import { quoteName } from '../postgres/quote.js';

/** The primary key of a row `t`, as the text of a JSON object. NULL if the table has none. */
export function keyExpression(columns: readonly string[]): string {
  if (columns.length === 0) return 'null::text';

  const selected = columns.map((column) => `t.${quoteName(column)}::text as ${quoteName(column)}`);
  return `(select to_json(primary_key.*)::text from (select ${selected.join(', ')}) primary_key)`;
}
