import { setTimeout as sleep } from 'node:timers/promises';
import type { AckListener } from '../transport.js';
import { bestEffort, WakeSignal } from '../waiting.js';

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
