/** Long enough to share statements, and short enough that nobody waits long for a batch's locks. */
export const TARGET_MS = 100;
/** For a statement that several items share. It ends a batch that has turned out far slower than the last. */
export const SHARED_STATEMENT_MS = 5 * TARGET_MS;
/** Few enough for items that may be slow, since a statement of the user's is not cut short once it is sent. */
const CAUTIOUS = 16;
/** Where items go one at a time, every so often two go together, to show whether that takes any longer. */
const PROBE_EVERY = 8;
const QUICK_ITEM_MS = 1;

/** How many items go in a transaction. */
export class BatchSize {
  value = Number.POSITIVE_INFINITY;
  /** False until a transaction has shown otherwise. */
  hasQuickItems = false;

  /** What a transaction takes however small it is, as over a slow link. A smaller batch would not shorten that. */
  private fixedMs = 0;
  private last: { readonly items: number; readonly ms: number } | undefined;
  private lone = 0;

  /** Some transaction has shown how long items take. */
  get isMeasured(): boolean {
    return Number.isFinite(this.value);
  }

  next(mayBeSlow: boolean): number {
    return mayBeSlow && !this.isMeasured ? CAUTIOUS : this.value;
  }

  /** @param ms that its steps took, without the time spent waiting for tables or scripts */
  noteDone(tried: number, done: number, ms: number): void {
    this.estimateFixed(done, ms);
    const itemMs = Math.max(ms - this.fixedMs, ms / 10, 0.01) / done;
    const fitting = Math.max(Math.floor(Math.max(TARGET_MS, this.fixedMs) / itemMs), 1);
    // The time of a few items is mostly that of their transaction, so it cannot show them to be slow.
    this.hasQuickItems = itemMs < QUICK_ITEM_MS || (this.hasQuickItems && ms < TARGET_MS / 4);

    if (fitting === 1) this.value = ++this.lone % PROBE_EVERY === 0 ? 2 : 1;
    else if (fitting < done || !this.isMeasured) this.value = fitting;
    else if (done < tried) this.value = Math.ceil(done * 1.5) + 1;
    else this.value = Math.max(this.value, Math.min(fitting, tried * 4));
  }

  noteFailed(tried: number, cause: 'timeout' | 'lock' | 'other'): void {
    const part = Math.max(tried >> (cause === 'other' ? 1 : 2), 1);
    this.value = cause === 'timeout' ? Math.min(part, CAUTIOUS) : part;
  }

  /** Draws a line through two transactions that differ enough in size, and sees where it meets no items. */
  private estimateFixed(items: number, ms: number): void {
    const { last } = this;
    if (last && Math.max(items, last.items) < 1.5 * Math.min(items, last.items)) return;

    this.last = { items, ms };
    if (!last) return;
    const atNone = ms - (items * (ms - last.ms)) / (items - last.items);
    this.fixedMs = (this.fixedMs + Math.max(Math.min(atNone, ms, last.ms), 0)) / 2;
  }
}
