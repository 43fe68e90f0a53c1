export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function quoteTable(table: { readonly schema: string | undefined; readonly name: string }): string {
  return table.schema === undefined ? quoteName(table.name) : `${quoteName(table.schema)}.${quoteName(table.name)}`;
}

/** A one-dimensional array as Postgres reads it. Several times quicker than pg's own, which handles every type. */
export function arrayLiteral(elements: readonly (string | null)[]): string {
  // Where nothing is escaped, JSON differs only in its brackets.
  const json = JSON.stringify(elements);
  if (!json.includes('\\')) return `{${json.slice(1, -1)}}`;

  const quoted = elements.map((element) => (element === null ? 'NULL' : `"${element.replace(/["\\]/g, '\\$&')}"`));
  return `{${quoted.join()}}`;
}
