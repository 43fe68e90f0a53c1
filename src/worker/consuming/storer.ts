import type { MessageType } from '../../definition/message-type.js';
import type { Job } from '../../origins/messages/job.js';
import { settleFromRecords } from '../../origins/messages/job-results.js';
import { deadLetterJobs, storeJobs } from '../../origins/messages/store-jobs.js';
import type { WorkerContext } from '../context.js';
import type { Backlog } from './backlog.js';
import type { Entry } from './entry.js';
import { POISON, type PoisonDetector } from './poison-detector.js';
import { withTickets } from './settle.js';
import type { StoredFeed } from './stored-feed.js';

interface LaneParts {
  readonly backlog: Backlog;
  readonly stored: StoredFeed;
  readonly poisonDetector: PoisonDetector;
  prepareClaim(jobs: readonly Job[]): Promise<void>;
}

/** Moves the messages that a lane cannot run now into Postgres, where they keep their order. */
export class Storer {
  constructor(
    private readonly type: MessageType,
    private readonly context: WorkerContext,
    private readonly lane: LaneParts,
  ) {}

  /** Leaves the lane empty. */
  async storeAll(): Promise<void> {
    const { backlog, poisonDetector } = this.lane;
    await this.releaseStored();

    while (!backlog.isEmpty) {
      await backlog.lend(this.context.batchSize, async (batch) => {
        backlog.putFirst(batch.splice(await poisonDetector.admit(batch)));
        await this.store(batch);
      });
    }
  }

  /** Stores what the broker has handed over so far. The lane keeps what it took from Postgres. */
  async storeDeliveries(): Promise<void> {
    const { backlog, poisonDetector } = this.lane;

    for (let left = backlog.count(({ delivery }) => delivery !== undefined); left > 0; ) {
      await backlog.handOver('delivery', async (entries) => {
        entries.length = await poisonDetector.admit(entries);
        await this.store(entries);
        left -= entries.length;
      });
    }
  }

  /** Puts back what the lane took from Postgres. */
  releaseStored(): Promise<void> {
    const { backlog, poisonDetector, stored } = this.lane;

    return backlog.handOver('stored', async (entries) => {
      await poisonDetector.forget(entries);
      await stored.giveBack(entries);
    });
  }

  /** This decodes them, which can kill the worker just as running them can. */
  private async store(entries: readonly Entry[]): Promise<void> {
    const { poisonDetector, stored } = this.lane;

    try {
      await poisonDetector.watch(entries, () => this.writeRecords(entries.map((entry) => entry.job)));
      await settleFromRecords(this.context.db, this.type.name, withTickets(entries));
      for (const entry of entries) entry.delivery?.ack();
    } finally {
      await poisonDetector.forget(entries);
    }
    stored.noteStored();
  }

  private async writeRecords(jobs: readonly Job[]): Promise<void> {
    const { db } = this.context;
    await this.lane.prepareClaim(jobs);

    if (jobs[0]?.refusal === POISON) await deadLetterJobs(db, this.type.name, jobs);
    else await storeJobs(db, this.type, jobs);
  }
}
