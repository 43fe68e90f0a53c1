import { awaitOtherWorkers, isUnnamed } from '../../origins/messages/in-doubt.js';
import type { Job } from '../../origins/messages/job.js';
import type { Database } from '../../postgres/database.js';
import { Unacknowledged } from '../../store/unacknowledged.js';
import { CoalescedTask } from '../../util/coalesced-task.js';

/** Records that the broker has the acknowledgement of a message with no id. An equal message is then known to be new. */
export class AckRecorder {
  private readonly table: Unacknowledged;
  private readonly task = new CoalescedTask(() => this.write());
  /** By key: whether the broker has the acknowledgement. */
  private unwritten = new Map<string, boolean>();

  constructor(
    private readonly db: Database,
    private readonly typeName: string,
    private readonly queue: string,
  ) {
    this.table = new Unacknowledged(db.schema, typeName);
  }

  /** Call it before a transaction that claims the jobs. */
  async prepare(jobs: readonly Job[]): Promise<void> {
    for (const job of jobs) if (isUnnamed(job)) job.incoming.followAck?.(this.listenerFor(job.key));
    await awaitOtherWorkers(this.db, this.typeName, this.queue, jobs);
  }

  /** Tries again what could not be written. It does not reject. */
  flush(): Promise<void> {
    if (this.unwritten.size > 0) this.task.request();
    return this.task.idle();
  }

  private listenerFor(key: string): (isConfirmed: boolean) => void {
    return (isConfirmed) => {
      this.unwritten.set(key, isConfirmed);
      this.task.request();
    };
  }

  private async write(): Promise<void> {
    const acks = [...this.unwritten];
    this.unwritten = new Map();
    const keysWith = (wanted: boolean) => acks.filter(([, isConfirmed]) => isConfirmed === wanted).map(([key]) => key);
    const [confirmed, forgotten] = [keysWith(true), keysWith(false)];

    try {
      if (forgotten.length > 0) await this.table.add(this.db, this.queue, forgotten, true);
      if (confirmed.length > 0) await this.table.remove(this.db, confirmed);
    } catch {
      // The worker's poll reports a database that is down.
      this.unwritten = new Map([...acks, ...this.unwritten]);
    }
  }
}
