import type { Config } from '../../definition/config.js';
import type { MessageType } from '../../definition/message-type.js';
import type { MessageStatus } from '../../definition/schema/test-schema.js';
import { UsageError } from '../../errors/usage-error.js';
import { type Incoming, type Job, prepareJob, refusedJob, storedJob } from '../../origins/messages/job.js';
import type { Settlement } from '../../origins/messages/settlement.js';
import { deadLetterJobs } from '../../origins/messages/store-jobs.js';
import { TypeRunner } from '../../origins/messages/type-runner.js';
import type { Database } from '../../postgres/database.js';
import { Records } from '../../store/messages/records.js';
import { type StoredMessage, skipDelay } from '../../store/messages/stored.js';
import { poll } from '../../store/poll.js';
import { queueNamed } from '../../worker/consuming/queues.js';
import { route } from '../../worker/consuming/route.js';

const MOST_DELIVERIES = 100;

const STATUSES: Readonly<Record<Settlement['kind'], MessageStatus>> = {
  succeeded: 'success',
  duplicate: 'duplicate',
  retry: 'retry',
  dead: 'failed',
  disabled: 'disable',
  postponed: 'waiting',
  stored: 'waiting',
};

/** What has become of a message so far. It changes when the message is delivered again. */
export interface SentMessage {
  /** The type that accepted it. */
  type: string | undefined;
  /** Of its last delivery, or `waiting` behind a key or a disabled type. */
  status: MessageStatus;
  /** Of each delivery. */
  readonly statuses: MessageStatus[];
  /** Its last reason to retry, fail or disable. */
  reason: string | undefined;
}

interface Unsettled {
  readonly sent: SentMessage;
  readonly type: MessageType;
  job: Job;
}

/** Stands in for the broker: delivers one message at a time, in order, and with no delays. */
export class Deliveries {
  private readonly runners = new Map<MessageType, TypeRunner>();

  private readonly unsettled = new Set<Unsettled>();

  constructor(
    private readonly db: Database,
    private readonly config: Config,
  ) {}

  clear(): void {
    this.unsettled.clear();
  }

  async send(queueName: string, incoming: Incoming): Promise<SentMessage> {
    const queue = queueNamed(this.config, queueName);
    const found = route(queue.types, incoming);

    if (found.kind !== 'accepted') {
      const status = found.kind === 'unaccepted' && queue.ignoresUnaccepted ? 'ignored' : 'failed';
      if (status === 'failed') await deadLetterJobs(this.db, queue.unroutedType, [refusedJob(incoming, found.reason)]);
      return { type: undefined, status, statuses: [status], reason: found.reason };
    }

    return this.start(found.type, prepareJob(found.type, incoming));
  }

  /** For what was published to a connection. Undefined if it is a retry, which `deliverAgain` sees to. */
  async sendStored(type: MessageType, stored: StoredMessage): Promise<SentMessage | undefined> {
    const known = [...this.unsettled].find(({ job }) => job.key === stored.key);
    if (!known) return this.start(type, storedJob(type, stored));

    known.job = storedJob(type, stored);
    return undefined;
  }

  private async start(type: MessageType, job: Job): Promise<SentMessage> {
    const sent: SentMessage = { type: type.name, status: 'waiting', statuses: [], reason: undefined };
    const message = { sent, type, job };

    this.unsettled.add(message);
    await this.deliver(message);
    return sent;
  }

  /** Delivers once more each message that is free to run and that `wanted` picks. False if there was none. */
  async deliverAgain(wanted: (sent: SentMessage) => boolean): Promise<boolean> {
    let any = false;
    for (const message of [...this.unsettled]) if (wanted(message.sent) && (await this.deliver(message))) any = true;
    return any;
  }

  /** False if it has to wait, behind its key or for its type to be enabled. */
  private async deliver(message: Unsettled): Promise<boolean> {
    const { sent, type, job } = message;
    if ((await poll(this.db, [])).disabled.has(type.name)) return false;
    if (sent.statuses.length >= MOST_DELIVERIES) {
      throw new UsageError(`A message of ${type.name} still retries after ${MOST_DELIVERIES} deliveries.`);
    }

    const runner = this.runners.get(type) ?? new TypeRunner(this.db, type);
    this.runners.set(type, runner);
    const [{ kind } = { kind: 'postponed' as const }] = await runner.run([job]);

    if (kind === 'succeeded' || kind === 'duplicate' || kind === 'dead') this.unsettled.delete(message);
    else {
      const stored = await skipDelay(this.db, type.name, job.key);
      if (stored) message.job = storedJob(type, { ...stored, incoming: job.incoming }, job);
    }
    if (kind === 'stored') return false;

    sent.status = STATUSES[kind];
    sent.statuses.push(sent.status);
    if (kind !== 'succeeded' && kind !== 'duplicate') {
      sent.reason = await new Records(this.db.schema, type.name).reasonOf(this.db, job.key, job.bodyHash);
    }
    return true;
  }
}
