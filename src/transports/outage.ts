import type { Logger } from 'pino';
import { reasonOf } from './broker-error.js';

/** How long to wait before trying a broker again. */
export const RETRY_MS = 500;

/** Logs each cause of a failure that repeats once, and its end. */
export class Outage {
  private reason: string | undefined;

  constructor(
    private readonly log: Pick<Logger, 'warn' | 'info'> | undefined,
    private readonly queue: string,
    private readonly activity: string,
  ) {}

  get isOn(): boolean {
    return this.reason !== undefined;
  }

  report(error: unknown): void {
    const reason = reasonOf(error);
    if (reason !== this.reason) this.log?.warn({ queue: this.queue, reason }, `${this.activity} is interrupted`);
    this.reason = reason;
  }

  end(): void {
    if (this.isOn) this.log?.info({ queue: this.queue }, `${this.activity} has resumed`);
    this.reason = undefined;
  }
}
