import { errorText } from '../errors/error-text.js';
import { relayOutbox } from '../jobs/relay-outbox.js';
import { Chore } from './chore.js';
import type { WorkerContext } from './context.js';
import type { News } from './poll.js';
import { Trouble } from './trouble.js';

const REST_MS = 1000;

/** Sends what committed transactions have published. */
export class Relay {
  readonly trouble: Trouble;
  readonly #chore = new Chore(() => this.#work());
  /** The destinations that refuse their messages. They hold up nothing else, so the worker stays ready. */
  private readonly refusing = new Map<string, { readonly reason: string; readonly triedAt: number }>();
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

  private noteTried(destination: string, reason: string | undefined): void {
    const { log } = this.context;
    const hasChanged = reason !== this.refusing.get(destination)?.reason;

    if (reason === undefined) this.refusing.delete(destination);
    else this.refusing.set(destination, { reason, triedAt: performance.now() });

    if (!hasChanged) return;
    if (reason === undefined) log.info(JSON.parse(destination), 'A destination takes its messages again');
    else
      log.error({ ...JSON.parse(destination), reason }, 'A destination refuses its messages, which wait in the outbox');
  }

  async #work(): Promise<void> {
    const { db, transport, log } = this.context;

    try {
      const sent = await relayOutbox(db, {
        publish: (messages) => transport.publish(messages),
        resting: [...this.refusing]
          .filter(([, { triedAt }]) => performance.now() - triedAt < REST_MS)
          .map(([destination]) => destination),
        onTried: (destination, refusal) => this.noteTried(destination, refusal?.message),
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
