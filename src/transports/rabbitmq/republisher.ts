import { setTimeout as sleep } from 'node:timers/promises';
import type { Health } from '../../util/health.js';
import { reasonOf } from '../transport.js';
import { RETRY_MS } from '../waiting.js';
import type { Publication, RabbitPublisher } from './publisher.js';
import type { QueueDeclaration, Topology } from './topology.js';

export interface Copy {
  readonly publication: Publication;
  /** False once RabbitMQ has taken the original back. */
  isWanted(): boolean;
  onConfirmed(): void;
  /** Called after each try that fails. It may settle the original another way. */
  onFailed(): void;
}

/** The copies for one queue. */
interface Pending {
  readonly waiting: Copy[];
  readonly emptied: Promise<void>;
}

/** Puts copies of messages in other queues, and keeps trying until each is confirmed. */
export class Republisher {
  /** By queue, so that one that refuses messages holds up no other. */
  private readonly pending = new Map<string, Pending>();
  private readonly declared = new Set<string>();

  constructor(
    private readonly topology: Topology,
    private readonly publisher: RabbitPublisher,
    private readonly health: Health,
  ) {}

  get isFailing(): boolean {
    return this.health.isFailing;
  }

  add(queue: QueueDeclaration, copy: Copy): void {
    const pending = this.pending.get(queue.name);
    if (pending) {
      pending.waiting.push(copy);
      return;
    }

    const waiting = [copy];
    this.pending.set(queue.name, { waiting, emptied: this.empty(queue, waiting) });
  }

  async finished(): Promise<void> {
    await Promise.all([...this.pending.values()].map((pending) => pending.emptied));
  }

  private async empty(queue: QueueDeclaration, waiting: Copy[]): Promise<void> {
    // The rest of the caller's batch is added before this goes on.
    await Promise.resolve();
    let hasFailed = false;

    while (waiting.length > 0) {
      const copies = waiting.splice(0).filter((copy) => copy.isWanted());
      try {
        if (copies.length > 0) await this.send(queue, copies);
      } catch (error) {
        hasFailed = true;
        this.health.report(reasonOf(error));
        this.declared.delete(queue.name);
        waiting.unshift(...copies);
        for (const copy of waiting) if (copy.isWanted()) copy.onFailed();
        await sleep(RETRY_MS);
        continue;
      }
      if (hasFailed) this.health.clear();
    }
    this.pending.delete(queue.name);
  }

  private async send(queue: QueueDeclaration, copies: readonly Copy[]): Promise<void> {
    if (!this.declared.has(queue.name)) await this.topology.ensure(queue);
    this.declared.add(queue.name);

    const publications = copies.map((copy) => copy.publication);
    await this.publisher.send('', publications, { outwaitsBlock: true });
    for (const copy of copies) copy.onConfirmed();
  }
}
