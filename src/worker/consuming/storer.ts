import type { Logger } from 'pino';
import type { MessageType } from '../../definition/message-type.js';
import type { Job } from '../../origins/messages/job.js';
import { settleFromRecords } from '../../origins/messages/job-results.js';
import type { Settlement } from '../../origins/messages/settlement.js';
import { deadLetterJobs, storeJobs } from '../../origins/messages/store-jobs.js';
import type { Meter } from '../../telemetry/meter.js';
import type { WorkerContext } from '../context.js';
import type { Backlog } from './backlog.js';
import type { Entry } from './entry.js';
import { POISON, type PoisonDetector } from './poison-detector.js';
import { settle, withTickets } from './settle.js';
import type { StoredFeed } from './stored-feed.js';

interface LaneParts {
  readonly log: Logger;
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
    const { poisonDetector, stored, log } = this.lane;

    try {
      const settlements = await poisonDetector.watch(entries, () => this.writeRecords(entries.map(({ job }) => job)));
      await settleFromRecords(this.context.db, this.type.name, withTickets(entries, settlements));
      settle(entries, settlements, log);
    } finally {
      await poisonDetector.forget(entries);
    }
    stored.noteStored();
  }

  /** A message that has killed workers comes alone. */
  private async writeRecords(jobs: readonly Job[]): Promise<Settlement[]> {
    const { db, meters } = this.context;
    await this.lane.prepareClaim(jobs);

    if (jobs[0]?.refusal !== POISON) await storeJobs(db, this.type, jobs);
    else if ((await deadLetterJobs(db, this.type.name, jobs)).length > 0) {
      (meters.get(this.type.name) as Meter).statuses.dead++;
      return [{ kind: 'dead', reason: POISON }];
    }
    return jobs.map(() => ({ kind: 'stored' }));
  }
}
