const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['min', 60],
] as const;

export function number(value: number): string {
  return value.toLocaleString('en');
}

export function compact(value: number): string {
  return COMPACT.format(value);
}

export function counted(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** An error's code may also be an HTTP status, or a script's own. */
export function codeText(code: string): string {
  return `${/^(\d|P0|XX|F0|HV)\w+$/.test(code) && code.length === 5 ? 'SQLSTATE' : 'code'} ${code}`;
}

/** What to add to the report of a change, if it passed over some that were not on its list. */
export function newer(count: number): string {
  return count > 0 ? ` Left alone, because they came after this list: ${number(count)}.` : '';
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  const [unit, seconds] = UNITS.find(([, size]) => ms >= size * 1000) ?? ['s', 1];
  return `${Math.floor(ms / 1000 / seconds)} ${unit}`;
}

export function sum<Item>(items: readonly Item[], amountOf: (item: Item) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}

/** How long something took, or has taken so far. */
export function elapsed(times: { startedAt?: string | null | undefined; endedAt?: string | null | undefined }): string {
  const { startedAt, endedAt } = times;
  return startedAt ? duration(Math.max((endedAt ? Date.parse(endedAt) : Date.now()) - Date.parse(startedAt), 0)) : '';
}
