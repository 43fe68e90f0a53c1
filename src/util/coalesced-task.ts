import { setImmediate } from 'node:timers/promises';

/** Work that runs when asked, one run at a time. Any number of requests during a run lead to one more. */
export class CoalescedTask {
  private isRequested = false;
  private running: Promise<void> | undefined;
  private endedAt = Number.NEGATIVE_INFINITY;
  private readonly stopping = new AbortController();

  /** @param work must not reject. Its signal aborts at `stop` */
  constructor(private readonly work: (signal: AbortSignal) => Promise<void>) {}

  request(): void {
    if (this.stopping.signal.aborted) return;
    this.isRequested = true;
    this.running ??= this.run();
  }

  /** Does nothing during a run, or until `pauseMs` after the last one ended. */
  requestIfRested(pauseMs: number): void {
    if (!this.running && performance.now() - this.endedAt >= pauseMs) this.request();
  }

  async idle(): Promise<void> {
    while (this.running) await this.running;
  }

  /** Takes no further request, and waits for the run under way. */
  stop(): Promise<void> {
    this.stopping.abort();
    return this.idle();
  }

  private async run(): Promise<void> {
    while (this.isRequested) {
      // Lets in whatever has reached the sockets, and lets other tasks run.
      await setImmediate();
      this.isRequested = false;
      await this.work(this.stopping.signal);
    }
    this.endedAt = performance.now();
    this.running = undefined;
  }
}
