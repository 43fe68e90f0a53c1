import type { Logger } from 'pino';

/** Why one part of the worker cannot go on. It is logged when it changes, not each time that it is met. */
export class Health {
  private reason: string | undefined;
  private since = 0;

  constructor(
    private readonly subject: string,
    private readonly log?: Logger,
    /** `warn` for what recovers by itself, such as a broker's link. */
    private readonly level: 'error' | 'warn' = 'error',
  ) {}

  get isFailing(): boolean {
    return this.reason !== undefined;
  }

  get ageMs(): number {
    return this.isFailing ? performance.now() - this.since : 0;
  }

  get problems(): string[] {
    return this.isFailing ? [`${this.subject}: ${this.reason}`] : [];
  }

  report(reason: string): void {
    if (!this.isFailing) this.since = performance.now();
    if (reason !== this.reason) this.log?.[this.level]({ reason }, `${this.subject} is on hold`);
    this.reason = reason;
  }

  clear(): void {
    if (this.isFailing) this.log?.info(`${this.subject} has resumed`);
    this.reason = undefined;
  }
}
