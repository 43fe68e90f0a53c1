import { within } from '../util/within.js';

const PATIENCE_MS = 2000;
const SHORTEST_REUSE_MS = 1000;
const LONGEST_REUSE_MS = 30_000;
/** An answer is kept for this many times as long as it took, so that scrapes take a small share of a server's time. */
const REUSE_FACTOR = 50;

/** A question that scrapes put to a server. However many there are, one is under way at a time. */
export class Reading<Answer> {
  private answer: Promise<Answer> | undefined;
  private expiresAt = 0;

  constructor(private readonly ask: () => Promise<Answer>) {}

  /** Undefined if the server refuses, or keeps the scrape waiting. */
  get(): Promise<Answer | undefined> {
    if (!this.answer || performance.now() >= this.expiresAt) this.answer = this.refresh();
    return within(PATIENCE_MS, this.answer).catch(() => undefined);
  }

  private async refresh(): Promise<Answer> {
    const askedAt = performance.now();
    let reuseMs = 0;
    this.expiresAt = Number.POSITIVE_INFINITY;

    try {
      const answer = await this.ask();
      reuseMs = Math.min((performance.now() - askedAt) * REUSE_FACTOR, LONGEST_REUSE_MS);
      return answer;
    } finally {
      this.expiresAt = performance.now() + Math.max(reuseMs, SHORTEST_REUSE_MS);
    }
  }
}
