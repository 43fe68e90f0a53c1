import type { Logger } from 'pino';
import type { News } from './poll.js';

/** Whether a type is enabled, as far as this worker knows. */
export class TypeSwitch {
  #isEnabled = true;
  #disabledAt = 0;

  constructor(
    private readonly typeName: string,
    private readonly log: Logger,
  ) {}

  get isEnabled(): boolean {
    return this.#isEnabled;
  }

  hear(news: News): void {
    // A poll that began before this worker's own message disabled the type cannot know of it.
    if (news.askedAt > this.#disabledAt) this.#set(!news.disabled.has(this.typeName));
  }

  /** A message that this worker ran has disabled the type. */
  noteDisabled(): void {
    this.#disabledAt = performance.now();
    this.#set(false);
  }

  #set(isEnabled: boolean): void {
    if (isEnabled === this.#isEnabled) return;

    this.#isEnabled = isEnabled;
    if (isEnabled) this.log.info('The type is enabled');
    else this.log.warn('The type is disabled. `rowgate status` gives the reason');
  }
}
