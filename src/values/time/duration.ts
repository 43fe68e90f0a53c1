const UNIT_MS = new Map([
  ['ms', 1],
  ['s', 1000],
  ['m', 60_000],
  ['h', 3_600_000],
  ['d', 86_400_000],
  ['w', 604_800_000],
]);

/** `250ms`, `1.5s`, `5m`, `2h`, `7d` or `1w`, in milliseconds. */
export function parseDuration(text: string): number | undefined {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([a-z]+)$/.exec(text.trim()) ?? [];
  const ms = Math.round(Number(amount) * (UNIT_MS.get(unit) ?? Number.NaN));
  return Number.isSafeInteger(ms) ? ms : undefined;
}
