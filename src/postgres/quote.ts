export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function quoteTable(table: { readonly schema: string | undefined; readonly name: string }): string {
  return table.schema === undefined ? quoteName(table.name) : `${quoteName(table.schema)}.${quoteName(table.name)}`;
}

const NEEDS_ESCAPE = /["\\]/;

/** A one-dimensional array as Postgres reads it. Several times quicker than pg's own, which handles every type. */
export function arrayLiteral(elements: readonly (string | number | null)[]): string {
  let text = '{';

  for (let index = 0; index < elements.length; index++) {
    const element = elements[index];
    if (index > 0) text += ',';

    if (typeof element !== 'string') text += element ?? 'NULL';
    else text += NEEDS_ESCAPE.test(element) ? `"${element.replace(/["\\]/g, '\\$&')}"` : `"${element}"`;
  }
  return `${text}}`;
}
