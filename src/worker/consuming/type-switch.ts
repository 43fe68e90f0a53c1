import type { Logger } from 'pino';
import type { PollResult } from '../../store/poll.js';

/** Whether a type is enabled, as far as this worker knows. */
export class TypeSwitch {
  isEnabled = true;
  private disabledAt = 0;

  constructor(
    private readonly typeName: string,
    private readonly log: Logger,
  ) {}

  onPoll(polled: PollResult): void {
    // A poll that began before this worker's own message disabled the type cannot know of it.
    if (polled.askedAt > this.disabledAt) this.set(!polled.disabled.has(this.typeName));
  }

  /** A message that this worker ran has disabled the type. */
  noteDisabled(): void {
    this.disabledAt = performance.now();
    this.set(false);
  }

  private set(isEnabled: boolean): void {
    if (isEnabled === this.isEnabled) return;

    this.isEnabled = isEnabled;
    if (isEnabled) this.log.info('The type is enabled');
    else this.log.warn('The type is disabled. `rowgate status` gives the reason');
  }
}
