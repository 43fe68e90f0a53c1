import { randomUUID } from 'node:crypto';
import type { Pulled } from '../pull/pull-consumer.js';
import { RETRY_MS, WakeSignal } from '../waiting.js';
import { BullQueue, LOCK_MS, type Lock } from './bull-queue.js';
import { LEAD, RESIGN } from './scripts/lead.js';

/** A queue that one consumer at a time takes from. Whoever takes over first puts back all that the last one held. */
export class SoleBullQueue extends BullQueue {
  protected override readonly leaderName: string = randomUUID();
  private readonly stopping = new WakeSignal();
  private isLeading = false;
  private isStopping = false;

  override async reclaim(token?: string): Promise<void> {
    if (this.isLeading) await super.reclaim(token);
  }

  override async take(limit: number, bytes: number): Promise<Pulled<Lock>[]> {
    if (!this.isLeading) await this.lead();
    return this.isLeading ? super.take(limit, bytes) : [];
  }

  /** One that stands by must not use up the wake-ups of the one that leads. */
  override waitForWork(): Promise<void> {
    return this.isLeading ? super.waitForWork() : this.stopping.sleep(RETRY_MS);
  }

  override stopWaiting(): void {
    this.stopping.wake();
    super.stopWaiting();
  }

  /** The lead is renewed before the jobs' locks, so that none of those runs out while it lasts. */
  override async upkeep(held: readonly Lock[]): Promise<void> {
    if (this.isLeading) await this.lead();
    if (this.isLeading) await super.upkeep(held);
  }

  async resign(): Promise<void> {
    this.isStopping = true;
    this.isLeading = false;
    await this.links.commands.run(RESIGN, this.spec.name, [this.leaderName]);
  }

  private async lead(): Promise<void> {
    if (this.isStopping) return;

    const isLeading = await this.links.commands.run<number>(LEAD, this.spec.name, [this.leaderName, LOCK_MS]);
    this.isLeading = isLeading === 1 && !this.isStopping;
  }
}
