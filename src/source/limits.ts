import type { Limits } from '../definition/source-definition.js';
import { UnreadableSource } from './source-row.js';

export function checkBytes(limits: Limits, bytes: number, what: string): void {
  if (bytes <= limits.bodyBytes) return;
  throw new UnreadableSource(`${what} is larger than the limit of ${limits.bodyBytes} bytes (limits.bodyBytes)`);
}

export function checkDepthLimit(limits: Limits, depth: number): void {
  if (depth <= limits.depth) return;
  throw new UnreadableSource(`The data is nested deeper than the limit of ${limits.depth} levels (limits.depth)`);
}

export function checkRows(limits: Limits, rows: number): void {
  if (rows <= limits.rows) return;
  throw new UnreadableSource(`The body has more rows than the limit of ${limits.rows} (limits.rows)`);
}
