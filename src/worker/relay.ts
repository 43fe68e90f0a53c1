import { errorText } from '../errors/error-text.js';
import { relayOutbox } from '../jobs/relay-outbox.js';
import { Chore } from './chore.js';
import type { WorkerContext } from './context.js';
import type { News } from './poll.js';
import { Trouble } from './trouble.js';

/** Sends what committed transactions have published. */
export class Relay {
  readonly trouble: Trouble;
  readonly #chore = new Chore(() => this.#work());
  #isStopping = false;

  constructor(private readonly context: WorkerContext) {
    this.trouble = new Trouble('The outbox', context.log);
  }

  wake(): void {
    if (!this.trouble.isPresent) this.#chore.request();
  }

  hear(news: News): void {
    if (news.hasOutbox) this.#chore.request();
    else this.trouble.clear();
  }

  /** What is left stays in the outbox for the next worker. */
  async stop(): Promise<void> {
    this.#isStopping = true;
    await this.#chore.idle();
  }

  async #work(): Promise<void> {
    const { db, transport, log } = this.context;

    try {
      const sent = await relayOutbox(db, {
        publish: (messages) => transport.publish(messages),
        onSetAside: (position, reason) =>
          log.error({ position, reason }, 'A message in the outbox cannot be published'),
      });
      this.trouble.clear();
      if (sent > 0 && !this.#isStopping) this.#chore.request();
    } catch (error) {
      this.trouble.report(errorText(error));
    }
  }
}
