// How `rowgate rejected export` writes rows, which the reader undoes.

/** The id of the rejected row. A header that has it is that of an export. */
export const REJECTED_ID = '#rejected';
export const REJECTED_REASON = '#reason';

/** A cell that a spreadsheet would run as a formula or would shorten as a number gets an apostrophe in front. */
export const NEEDS_GUARD = /^(?:\s*[=+\-@＝＋－＠]|['\t\r\n]|0\d|[\d.]{16})/;

export function withoutGuard(cell: string): string {
  return cell.startsWith("'") && NEEDS_GUARD.test(cell.slice(1)) ? cell.slice(1) : cell;
}
