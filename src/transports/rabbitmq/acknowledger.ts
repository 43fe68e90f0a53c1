import type { Channel, Message } from 'amqplib';

/** Settles the deliveries of one channel, with a single frame for a run of acknowledgements. */
export class Acknowledger {
  /** Delivery tags, in rising order. */
  readonly #unsettled = new Set<number>();
  #acknowledged: Message[] = [];

  constructor(private readonly channel: Pick<Channel, 'ack' | 'nack'>) {}

  hold(message: Message): void {
    this.#unsettled.add(message.fields.deliveryTag);
  }

  ack(message: Message): void {
    this.#unsettled.delete(message.fields.deliveryTag);
    if (this.#acknowledged.push(message) === 1) queueMicrotask(() => this.flush());
  }

  requeue(message: Message): void {
    this.#unsettled.delete(message.fields.deliveryTag);
    unlessClosed(() => this.channel.nack(message, false, true));
  }

  flush(): void {
    const acknowledged = this.#acknowledged;
    this.#acknowledged = [];

    // `multiple` covers every earlier delivery, so it may reach only as far as the first that is still held.
    const firstHeld = this.#unsettled.values().next().value ?? Number.POSITIVE_INFINITY;
    let endOfRun: Message | undefined;

    unlessClosed(() => {
      for (const message of acknowledged) {
        const tag = message.fields.deliveryTag;
        if (tag > firstHeld) this.channel.ack(message);
        else if (!endOfRun || tag > endOfRun.fields.deliveryTag) endOfRun = message;
      }
      if (endOfRun) this.channel.ack(endOfRun, true);
    });
  }
}

function unlessClosed(send: () => void): void {
  try {
    send();
  } catch {
    // The channel has closed, so RabbitMQ has taken its deliveries back.
  }
}
