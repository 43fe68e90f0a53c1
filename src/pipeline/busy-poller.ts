/** Where a transaction takes longer than this, the time that a thread needs to wake is too small a part to matter. */
const QUICK_MS = 1.5;

/**
 * Keeps the event loop from sleeping while quick transactions follow each other. On a virtual machine, waking this
 * thread for each of Postgres's replies takes about a quarter of their time.
 */
export class BusyPoller {
  private lastAt = Number.NEGATIVE_INFINITY;
  private isPolling = false;

  noteTransaction(): void {
    const isQuick = this.isRecent;
    this.lastAt = performance.now();
    if (isQuick && !this.isPolling) this.poll();
  }

  private get isRecent(): boolean {
    return performance.now() - this.lastAt < QUICK_MS;
  }

  private readonly poll = (): void => {
    this.isPolling = this.isRecent;
    if (this.isPolling) setImmediate(this.poll);
  };
}
