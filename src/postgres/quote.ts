export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function quoteTable(table: { readonly schema: string | undefined; readonly name: string }): string {
  return table.schema === undefined ? quoteName(table.name) : `${quoteName(table.schema)}.${quoteName(table.name)}`;
}

const NEEDS_ESCAPE = /["\\]/;

function isSimple(element: string | null): boolean {
  return element !== null && !NEEDS_ESCAPE.test(element);
}

/** A one-dimensional array as Postgres reads it. Several times quicker than pg's own, which handles every type. */
export function arrayLiteral(elements: readonly (string | null)[]): string {
  if (elements.length > 0 && elements.every(isSimple)) return `{"${elements.join('","')}"}`;

  const quoted = elements.map((element) => (element === null ? 'NULL' : `"${element.replace(/["\\]/g, '\\$&')}"`));
  return `{${quoted.join()}}`;
}
