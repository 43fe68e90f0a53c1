import type { Channel, Message } from 'amqplib';
import type { AckListener } from '../transport.js';
import type { AckConfirmer } from './ack-confirmer.js';

/** Settles the deliveries of one channel, with a single frame for a run of acknowledgements. */
export class Acknowledger {
  /** Delivery tags, in rising order. */
  private readonly unsettled = new Set<number>();
  private acknowledged: Message[] = [];
  private readonly followed = new Map<Message, AckListener>();

  constructor(
    private readonly channel: Pick<Channel, 'ack' | 'nack'>,
    private readonly confirmer: AckConfirmer,
  ) {}

  follow(message: Message, listener: AckListener): void {
    this.followed.set(message, listener);
  }

  hold(message: Message): void {
    this.unsettled.add(message.fields.deliveryTag);
  }

  ack(message: Message): void {
    this.unsettled.delete(message.fields.deliveryTag);
    if (this.acknowledged.push(message) === 1) queueMicrotask(() => this.flush());
  }

  requeue(message: Message): void {
    this.unsettled.delete(message.fields.deliveryTag);
    this.followed.delete(message);
    unlessClosed(() => this.channel.nack(message, false, true));
  }

  flush(): void {
    const acknowledged = this.acknowledged;
    this.acknowledged = [];

    // `multiple` covers every earlier delivery, so it may reach only as far as the first that is still held.
    const firstHeld = this.unsettled.values().next().value ?? Number.POSITIVE_INFINITY;
    let endOfRun: Message | undefined;

    unlessClosed(() => {
      for (const message of acknowledged) {
        const tag = message.fields.deliveryTag;
        if (tag > firstHeld) this.send(message, false);
        else if (!endOfRun || tag > endOfRun.fields.deliveryTag) endOfRun = message;
      }
      if (endOfRun) this.send(endOfRun, true);
      if (this.followed.size > 0) this.confirmer.add(acknowledged.flatMap((message) => this.unfollow(message)));
    });
  }

  private send(message: Message, multiple: boolean): void {
    this.channel.ack(message, multiple);
    this.confirmer.countFrame();
  }

  private unfollow(message: Message): AckListener | [] {
    const listener = this.followed.get(message);
    this.followed.delete(message);
    return listener ?? [];
  }
}

function unlessClosed(send: () => void): void {
  try {
    send();
  } catch {
    // The channel has closed, so RabbitMQ has taken its deliveries back.
  }
}
