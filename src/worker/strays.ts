import { prepareJob, refusedJob } from '../jobs/job.js';
import { settleFromRecords } from '../jobs/job-results.js';
import { buryMessage, storeJobs } from '../jobs/stored.js';
import { type StoredMessage, takeStored } from '../jobs/take-stored.js';
import { Tickets } from '../postgres/store/tickets.js';
import type { Meter } from '../telemetry/meter.js';
import type { Delivery } from '../transports/transport.js';
import { Chore } from './chore.js';
import type { WorkerContext } from './context.js';
import type { News } from './poll.js';
import type { Queue } from './queues.js';
import { route } from './route.js';
import { discreetErrorText, Trouble } from './trouble.js';

/** Makes dead letters of the messages of a queue that belong to no one type, and routes them anew once replayed. */
export class Strays {
  readonly trouble: Trouble;
  readonly #chore = new Chore(() => this.#work());
  readonly #waiting: { delivery: Delivery; reason: string }[] = [];
  #hasReplayed = false;

  constructor(
    private readonly queue: Queue,
    private readonly context: WorkerContext,
  ) {
    this.trouble = new Trouble(`Routing on queue ${queue.name}`, context.log);
  }

  add(delivery: Delivery, reason: string): void {
    this.#waiting.push({ delivery, reason });
    if (!this.trouble.isPresent) this.#chore.request();
  }

  hear(news: News): void {
    this.#hasReplayed = news.due.has(this.queue.strayType);
    if (this.#hasReplayed || this.trouble.isPresent) this.#chore.request();
  }

  async giveBack(): Promise<void> {
    await this.#chore.idle();
    for (const { delivery } of this.#waiting.splice(0)) delivery.release();
  }

  async #work(): Promise<void> {
    try {
      await this.#buryWaiting();
      if (this.#hasReplayed) await this.#routeReplayed();
      this.trouble.clear();
    } catch (error) {
      this.trouble.report(discreetErrorText(error));
    }
  }

  async #buryWaiting(): Promise<void> {
    const { db, log, meters } = this.context;

    for (let next = this.#waiting[0]; next; next = this.#waiting[0]) {
      await buryMessage(db, this.queue.strayType, next.delivery, next.reason);
      if (next.delivery.ticket !== undefined) {
        const recorded = { delivery: next.delivery, job: refusedJob(next.delivery, next.reason), hasJustDied: true };
        await settleFromRecords(db, this.queue.strayType, [recorded]);
      }
      next.delivery.dead(next.reason);
      this.#waiting.shift();
      (meters.get(this.queue.strayType) as Meter).statuses.dead++;
      log.warn({ queue: this.queue.name }, 'A message that belongs to no one type became a dead letter');
    }
  }

  async #routeReplayed(): Promise<void> {
    const { db, batchSize } = this.context;
    for (const stored of await takeStored(db, this.queue.strayType, batchSize)) await this.#routeAgain(stored);
  }

  async #routeAgain({ incoming, key }: StoredMessage): Promise<void> {
    const { db } = this.context;
    const found = route(this.queue.types, incoming);
    const record = [this.queue.strayType, key];

    if (found.kind === 'accepted') {
      // It keeps its key, so that it is stored only once even if it has no id and a crash makes this happen twice.
      const job = prepareJob(found.type, incoming);
      const kept = job.idFrom === 'formula' ? job : { ...job, key };
      await storeJobs(db, found.type, [kept]);
      await new Tickets(db.schema, this.queue.strayType).pass(db, key, { type: found.type.name, key: kept.key });
      await db.query(`delete from ${db.schema}.message_records where type = $1 and key = $2`, record);
    } else {
      await db.query(
        `update ${db.schema}.message_records
         set status = 'dead', stored = false, taken = false, due_at = null, version = version + 1, updated_at = now()
         where type = $1 and key = $2 and stored`,
        record,
      );
    }
  }
}
