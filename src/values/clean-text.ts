const CUT_MARK = '…';

/** Whether Postgres can hold the text as it is. */
export function isClean(text: string): boolean {
  return !text.includes('\0') && text.isWellFormed();
}

/** For what Rowgate records about a value, never for the value: safe for Postgres, and at most `max` long. */
export function cleanText(text: string, max: number): string {
  const cut = text.length > max ? text.slice(0, Math.max(max - 1, 0)).replace(/[\ud800-\udbff]$/, '') + CUT_MARK : text;
  return isClean(cut) ? cut : cut.toWellFormed().replaceAll('\0', '\ufffd');
}
