import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import type { Health } from '../../util/health.js';
import { type Disposition, SettlingDelivery } from '../settling-delivery.js';
import { type ConsumeOptions, type Consumer, MOST_HELD_BYTES, type ReceivedMessage, reasonOf } from '../transport.js';
import { bestEffort, RETRY_MS, WakeSignal } from '../waiting.js';

export interface Pulled<Receipt> {
  readonly message: ReceivedMessage;
  readonly receipt: Receipt;
}

export interface Settled<Receipt> {
  readonly receipt: Receipt;
  /** `abandon` gives back a message that was never settled, which then counts as redelivered. */
  readonly disposition: Disposition | { readonly kind: 'abandon' };
}

/** One consumer's view of a queue that hands over messages only when asked. */
export interface PullQueue<Receipt> {
  /** In queue order. It may stop early, once the bodies come to `bytes`. */
  take(limit: number, bytes: number): Promise<Pulled<Receipt>[]>;
  /** After a `take` that gave nothing: resolves when another is worth trying. */
  waitForWork(): Promise<void>;
  /** Ends the present wait and every later one. */
  stopWaiting(): void;
  settle(settled: readonly Settled<Receipt>[]): Promise<void>;
  /** Gives back all that the consumer holds in one step, and lets another have the queue. */
  resign?(): Promise<void>;
  /** Called every second, with what the consumer holds. */
  upkeep?(held: readonly Receipt[]): Promise<void>;
}

const UPKEEP_MS = 1000;

/** Keeps each call short, since a broker that runs one serves nobody else meanwhile. */
const MOST_PER_CALL = 500;

/** Takes and settles messages in bulk, for the brokers that do not push them. */
export class PullConsumer<Receipt> implements Consumer {
  /** With the size of each body. */
  private readonly held = new Map<Receipt, number>();
  private heldBytes = 0;
  private readonly unsent: Settled<Receipt>[] = [];
  private readonly room = new WakeSignal();
  private taking: Promise<void> | undefined;
  private sending: Promise<void> | undefined;
  private upkeepTimer: NodeJS.Timeout | undefined;
  private state: 'running' | 'stopping' | 'stopped' | 'closed' = 'running';

  constructor(
    private readonly queue: PullQueue<Receipt>,
    private readonly options: ConsumeOptions,
    private readonly health: Health,
  ) {}

  get attached(): boolean {
    return this.state === 'running' && !this.health.isFailing;
  }

  start(): this {
    // The caller has the consumer in hand before the first delivery.
    this.taking = setImmediate().then(() => this.keepTaking());
    this.scheduleUpkeep();
    return this;
  }

  async stop(): Promise<void> {
    if (this.state === 'running') this.state = 'stopping';
    this.queue.stopWaiting();
    this.room.wake();

    await bestEffort(this.taking);
    if (this.state === 'stopping') this.state = 'stopped';
  }

  async close(): Promise<void> {
    await this.stop();
    if (this.queue.resign) this.held.clear();
    for (const receipt of this.held.keys()) this.settle(receipt, { kind: 'abandon' });

    await bestEffort(this.sending);
    await bestEffort(this.queue.resign?.());
    this.state = 'closed';
    clearTimeout(this.upkeepTimer);
  }

  private async keepTaking(): Promise<void> {
    while (this.state === 'running') {
      const room = this.options.prefetch - this.held.size - this.unsent.length;
      if (room <= 0 || this.heldBytes >= MOST_HELD_BYTES) await this.room.sleep();
      else this.handOver(await this.takeOrWait(Math.min(room, MOST_PER_CALL)));
    }
  }

  private async takeOrWait(limit: number): Promise<Pulled<Receipt>[]> {
    try {
      const taken = await this.queue.take(limit, MOST_HELD_BYTES - this.heldBytes);
      this.health.clear();
      if (taken.length === 0) await this.queue.waitForWork();
      return taken;
    } catch (error) {
      if (this.state !== 'running') return [];

      this.health.report(reasonOf(error));
      await this.room.sleep(RETRY_MS);
      return [];
    }
  }

  private handOver(taken: readonly Pulled<Receipt>[]): void {
    const isWanted = this.state === 'running' || this.state === 'stopping';

    for (const { message, receipt } of taken) {
      this.held.set(receipt, message.body.length);
      this.heldBytes += message.body.length;
      if (isWanted) this.options.onDelivery(new SettlingDelivery(message, receipt, this.settle));
      else this.settle(receipt, { kind: 'release' });
    }
  }

  private readonly settle = (receipt: Receipt, disposition: Settled<Receipt>['disposition']): void => {
    this.heldBytes -= this.held.get(receipt) ?? 0;
    if (!this.held.delete(receipt)) return;

    this.unsent.push({ receipt, disposition });
    this.sending ??= this.sendAll();
  };

  private async sendAll(): Promise<void> {
    // The rest of the caller's batch is settled before this goes on.
    await Promise.resolve();

    while (this.unsent.length > 0 && this.state !== 'closed') {
      // Newest first, so that what goes back to the head of the queue ends up in its old order.
      const batch = this.unsent.splice(-MOST_PER_CALL);
      try {
        const sent = this.queue.settle(batch);
        this.room.wake();
        await sent;
      } catch (error) {
        this.health.report(reasonOf(error));
        this.unsent.push(...batch);
        await sleep(RETRY_MS);
      }
    }
    this.sending = undefined;
  }

  private scheduleUpkeep(): void {
    if (!this.queue.upkeep || this.state === 'closed') return;

    this.upkeepTimer = setTimeout(async () => {
      try {
        await this.queue.upkeep?.([...this.held.keys()]);
        // With no room there is no `take` to show that the broker is back.
        if (this.held.size >= this.options.prefetch || this.heldBytes >= MOST_HELD_BYTES) this.health.clear();
      } catch (error) {
        this.health.report(reasonOf(error));
      }
      this.scheduleUpkeep();
    }, UPKEEP_MS);
  }
}
