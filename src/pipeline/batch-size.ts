/** Long enough to share statements, and short enough that nobody waits long for a batch's locks. */
const TARGET_MS = 100;
/** A batch takes a dozen round trips or more however small it is, so over a slow link it is given longer. */
const TARGET_ROUND_TRIPS = 40;
const AFTER_TIMEOUT = 16;

/** How many items go in a transaction. */
export class BatchSize {
  value = Number.POSITIVE_INFINITY;
  private roundTripMs = Number.POSITIVE_INFINITY;

  /** Some transaction has shown how long items take. */
  get isMeasured(): boolean {
    return Number.isFinite(this.value);
  }

  /** Several times the target, for a statement that several items share. */
  get statementLimitMs(): number {
    return Math.round(5 * this.targetMs);
  }

  /** The quickest that Postgres has ever answered counts. */
  noteAnswer(ms: number): void {
    this.roundTripMs = Math.min(this.roundTripMs, ms);
  }

  /** @param workMs without the time spent waiting for locks or scripts */
  noteDone(tried: number, done: number, workMs: number): void {
    const fitting = Math.max(Math.floor((done * this.targetMs) / workMs), 1);

    if (workMs > this.targetMs) this.value = fitting;
    else if (done < tried) this.value = Math.ceil(done * 1.5) + 1;
    else this.value = this.isMeasured ? Math.max(this.value, Math.min(fitting, tried * 2)) : fitting;
  }

  noteFailed(tried: number, cause: 'timeout' | 'lock' | 'other'): void {
    const part = Math.max(tried >> (cause === 'other' ? 1 : 2), 1);
    this.value = cause === 'timeout' ? Math.min(part, AFTER_TIMEOUT) : part;
  }

  private get targetMs(): number {
    const isKnown = Number.isFinite(this.roundTripMs);
    return Math.max(TARGET_MS, isKnown ? TARGET_ROUND_TRIPS * this.roundTripMs : 0);
  }
}
