import { setImmediate } from 'node:timers/promises';

/** Work that runs when asked, one run at a time. Any number of requests during a run lead to one more. */
export class CoalescedTask {
  private isRequested = false;
  private running: Promise<void> | undefined;
  private endedAt = Number.NEGATIVE_INFINITY;

  /** @param work must not reject */
  constructor(private readonly work: () => Promise<void>) {}

  request(): void {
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

  private async run(): Promise<void> {
    while (this.isRequested) {
      // Lets in whatever has reached the sockets, and lets other tasks run.
      await setImmediate();
      this.isRequested = false;
      await this.work();
    }
    this.endedAt = performance.now();
    this.running = undefined;
  }
}
