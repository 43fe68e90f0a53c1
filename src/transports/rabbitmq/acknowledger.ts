import { setTimeout as sleep } from 'node:timers/promises';
import type { Channel, Message } from 'amqplib';
import type { AckListener } from '../transport.js';
import { bestEffort, WakeSignal } from '../waiting.js';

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

/** With 32 commands under way to a quorum queue, a channel holds back the next, and drops them if it closes meanwhile. */
const BURST_FRAMES = 24;
const BURST_MS = 250;
/** A broker that crashes forgets the acknowledgements that it had yet to write. */
const UNWRITTEN_MS = 2000;
/** RabbitMQ gives up on a silent consumer after two heartbeats, which take longer than this. */
const ANSWER_HOLDS_MS = 1000;

/**
 * Finds out when RabbitMQ has the acknowledgements of one channel. AMQP does not confirm them, but a channel answers a
 * request only after it has dealt with all that came before.
 */
export class AckConfirmer {
  private sent: AckListener[] = [];
  private unwritten: { readonly at: number; readonly listeners: readonly AckListener[] }[] = [];
  private readonly frameTimes: number[] = [];
  private burstEndsAt = 0;
  private readonly signal = new WakeSignal();
  private running: Promise<void> | undefined;
  private isFinishing = false;
  /** When the last request that got an answer was sent. By the wall clock, which goes on while a machine is suspended. */
  private answeredAt = 0;

  /** @param request rejects once the channel has closed */
  constructor(private readonly request: () => Promise<unknown>) {}

  countFrame(): void {
    const now = performance.now();
    if (this.frameTimes.push(now) < BURST_FRAMES) return;
    if (now - (this.frameTimes.shift() as number) < BURST_MS) this.burstEndsAt = now + BURST_MS;
  }

  /** Their acknowledgements have just been sent. */
  add(listeners: readonly AckListener[]): void {
    if (listeners.length === 0) return;

    this.sent = this.sent.concat(listeners);
    this.signal.wake();
    this.running ??= this.run();
  }

  /** Whether the channel has just answered a request. It sends one if need be. */
  async isAnswering(): Promise<boolean> {
    const since = Date.now() - ANSWER_HOLDS_MS;
    if (this.answeredAt < since) await bestEffort(this.roundTrip());
    return this.answeredAt >= since;
  }

  /** Ends the wait for an answer, because the channel has closed. */
  wake(): void {
    this.signal.wake();
  }

  /** Call it before closing the channel on purpose. */
  async finish(): Promise<void> {
    this.isFinishing = true;
    this.signal.wake();
    await this.running;
  }

  private async run(): Promise<void> {
    try {
      do {
        await this.confirm(this.sent.splice(0));
        if (this.sent.length === 0 && this.unwritten.length > 0 && !this.isFinishing)
          await this.signal.sleep(UNWRITTEN_MS);
      } while (this.sent.length > 0 || (this.unwritten.length > 0 && !this.isFinishing));
    } catch {
      for (const listener of this.unwritten.flatMap(({ listeners }) => listeners)) listener(false);
    }
    this.unwritten = [];
    this.running = undefined;
  }

  private async roundTrip(): Promise<void> {
    const sentAt = Date.now();
    await this.request();
    this.answeredAt = sentAt;
  }

  private async confirm(listeners: readonly AckListener[]): Promise<void> {
    const askedAt = performance.now();
    const isInBurst = askedAt < this.burstEndsAt;

    await this.roundTrip();
    if (isInBurst) await sleep(BURST_MS).then(() => this.roundTrip());

    for (const listener of listeners) listener(true);
    this.unwritten = this.unwritten.filter(({ at }) => at > askedAt - UNWRITTEN_MS);
    if (listeners.length > 0) this.unwritten.push({ at: askedAt, listeners });
  }
}
