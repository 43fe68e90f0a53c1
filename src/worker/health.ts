import type { Logger } from 'pino';
import { DefinitionError } from '../definition/definition-error.js';
import { errorText, framesOf } from '../errors/error-text.js';
import { classify } from '../postgres/error-class.js';

/** Why one part of the worker cannot go on. It is logged when it changes, not each time that it is met. */
export class Health {
  private reason: string | undefined;
  private since = 0;

  constructor(
    private readonly subject: string,
    private readonly log: Logger,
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
    if (reason !== this.reason) this.log.error({ reason }, `${this.subject} is on hold`);
    this.reason = reason;
  }

  clear(): void {
    if (this.isFailing) this.log.info(`${this.subject} has resumed`);
    this.reason = undefined;
  }
}

/** For an error from work on messages. Only the kinds of error that cannot quote a message keep their text. */
export function discreetErrorText(error: unknown): string {
  if (error instanceof DefinitionError || ['unavailable', 'mismatch'].includes(classify(error))) {
    return errorText(error);
  }

  const { name, code } = Object(error) as NodeJS.ErrnoException;
  return ['Unexpected', name, code, framesOf(error)[0]].filter(Boolean).join(' ');
}
