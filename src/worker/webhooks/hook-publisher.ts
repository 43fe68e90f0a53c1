import { setImmediate } from 'node:timers/promises';
import type { OutgoingMessage, QueueSpec, Transport } from '../../transports/transport.js';
import { within } from '../../util/within.js';

/** GitHub waits ten seconds for its answer. */
const CONFIRM_MS = 9000;

/** Publishes the webhooks of one type. Those that arrive in one turn of the event loop go, and fail, together. */
export class HookPublisher {
  private declared: Promise<void> | undefined;
  private next: { readonly messages: OutgoingMessage[]; readonly confirmed: Promise<void> } | undefined;

  /** @param unconfirmed holds whatever is on its way to the broker */
  constructor(
    private readonly queue: QueueSpec,
    private readonly transport: () => Promise<Transport>,
    private readonly unconfirmed: Set<Promise<void>>,
  ) {}

  /** Resolves once the broker has the message. */
  publish(message: OutgoingMessage): Promise<void> {
    if (!this.next) {
      const messages: OutgoingMessage[] = [];
      const confirmed = within(CONFIRM_MS, this.send(messages));
      this.next = { messages, confirmed };

      this.unconfirmed.add(confirmed);
      // After a failure, the queue may have been deleted.
      confirmed.catch(() => (this.declared = undefined)).then(() => this.unconfirmed.delete(confirmed));
    }
    this.next.messages.push(message);
    return this.next.confirmed;
  }

  private async send(messages: readonly OutgoingMessage[]): Promise<void> {
    await setImmediate();
    this.next = undefined;

    const transport = await this.transport();
    this.declared ??= transport.declare(this.queue);
    await this.declared;
    await transport.publish(messages);
  }
}
