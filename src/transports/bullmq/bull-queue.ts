import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import type { Pulled, PullQueue, Settled } from '../pull/pull-consumer.js';
import { type QueueSpec, reasonOf } from '../transport.js';
import { RETRY_MS, WakeSignal } from '../waiting.js';
import type { RedisConnection } from './connection.js';
import { messageOfJob } from './job-envelope.js';
import { scheduleNext } from './job-scheduler.js';
import { LEAD, RESIGN } from './scripts/lead.js';
import { SETTLE } from './scripts/settle.js';
import { type JobHead, TAKE, type TakeReply } from './scripts/take.js';
import { RECLAIM, UPKEEP } from './scripts/upkeep.js';

const LOCK_MS = 6000;

/** Below the connection's timeout. It also bounds the cost of a wake-up that went to a worker which then died. */
const LONGEST_WAIT_MS = 2000;

export interface Lock {
  readonly id: string;
  /** New for each take, so that an old delivery cannot settle a job that this worker has since taken again. */
  readonly token: string;
}

export interface BullLinks {
  readonly commands: RedisConnection;
  /** For this queue alone, since waiting blocks a connection. */
  readonly waiting: RedisConnection;
  readonly log: Logger;
}

export class BullQueue implements PullQueue<Lock> {
  /** Empty where consumers take side by side. */
  protected readonly leaderName: string = '';
  /** The token of a take that got no answer. Its jobs are locked, and must not be overtaken by later ones. */
  private unansweredToken: string | undefined;
  private nextTryAt = 0;
  private keptFailures = 0;

  constructor(
    protected readonly links: BullLinks,
    protected readonly spec: QueueSpec,
  ) {}

  /** Gives back the jobs of workers that have died. */
  async reclaim(token = ''): Promise<void> {
    await this.links.commands.run(RECLAIM, this.spec.name, [token, this.leaderName]);
  }

  async take(limit: number, bytes: number): Promise<Pulled<Lock>[]> {
    if (this.unansweredToken) await this.reclaim(this.unansweredToken);

    const token = randomUUID();
    this.unansweredToken = token;
    const reply = await this.links.commands.run<TakeReply>(TAKE, this.spec.name, [
      limit,
      token,
      LOCK_MS,
      this.leaderName,
      bytes,
    ]);
    const [limitedForMs, nextDueAt, headsJson, bodies = []] = reply;
    this.nextTryAt = limitedForMs > 0 ? Date.now() + limitedForMs : nextDueAt || Number.POSITIVE_INFINITY;

    const heads: JobHead[] = headsJson ? JSON.parse(headsJson.toString()) : [];
    const taken: Pulled<Lock>[] = [];

    for (const [index, head] of heads.entries()) {
      const [id, , , , , , repeatKey] = head;
      if (repeatKey) await this.scheduleNext(head);
      taken.push({ receipt: { id, token }, message: messageOfJob(this.spec.name, head, bodies[index] as Buffer) });
    }

    this.unansweredToken = undefined;
    return taken;
  }

  async waitForWork(): Promise<void> {
    const waitMs = Math.min(this.nextTryAt - Date.now(), LONGEST_WAIT_MS);
    if (waitMs <= 0) return;

    const client = await this.links.waiting.client();
    await client.bzpopmin(`${this.links.waiting.keyPrefix(this.spec.name)}marker`, Math.max(waitMs, 10) / 1000);
  }

  stopWaiting(): void {
    void this.links.waiting.close();
  }

  async settle(settled: readonly Settled<Lock>[]): Promise<void> {
    const ids: string[] = [];
    const tokens: string[] = [];
    const others: object[] = [];

    for (const { receipt, disposition } of settled) {
      if (disposition.kind === 'ack') {
        ids.push(receipt.id);
        tokens.push(receipt.token);
      } else {
        others.push({ ...receipt, ...disposition });
      }
    }

    const args = [ids, tokens, others].map((list) => JSON.stringify(list));
    await this.links.commands.run(SETTLE, this.spec.name, args);
  }

  async upkeep(held: readonly Lock[]): Promise<void> {
    const { name, retentionMs } = this.spec;
    const expiredBefore = Math.max(Date.now() - retentionMs, 0);
    const args = [JSON.stringify(held), LOCK_MS, expiredBefore, this.keptFailures, this.leaderName];

    this.keptFailures = await this.links.commands.run(UPKEEP, name, args);
  }

  private async scheduleNext(head: JobHead): Promise<void> {
    const { commands, log } = this.links;
    const client = await commands.client();

    try {
      await scheduleNext(commands, this.spec.name, head);
    } catch (error) {
      // After a lost link the whole take is made again. Any other failure would repeat, and hold up the queue.
      if (client.status !== 'ready') throw error;
      log.error({ queue: this.spec.name, reason: reasonOf(error) }, "A repeating job's next run could not be added");
    }
  }
}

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
