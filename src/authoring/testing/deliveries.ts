import type { Config } from '../../definition/config.js';
import type { MessageType } from '../../definition/message-type.js';
import type { MessageStatus } from '../../definition/schema/test-schema.js';
import { UsageError } from '../../errors/usage-error.js';
import { type Incoming, type Job, prepareJob } from '../../origins/messages/job.js';
import type { Settlement } from '../../origins/messages/settlement.js';
import { deadLetterMessage } from '../../origins/messages/stored.js';
import { TypeRunner } from '../../origins/messages/type-runner.js';
import type { Database } from '../../postgres/database.js';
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
  readonly job: Job;
  readonly orderKey: string | undefined;
}

/** Stands where the broker and the worker would: one message at a time, in order, and with no delays. */
export class Deliveries {
  private readonly runners = new Map<MessageType, TypeRunner>();
  private readonly disabled = new Set<string>();
  private readonly unsettled = new Set<Unsettled>();

  constructor(
    private readonly db: Database,
    private readonly config: Config,
  ) {}

  clear(): void {
    this.disabled.clear();
    this.unsettled.clear();
  }

  async send(queueName: string, incoming: Incoming): Promise<SentMessage> {
    const queue = queueNamed(this.config, queueName);
    const found = route(queue.types, incoming);

    if (found.kind !== 'accepted') {
      const status = found.kind === 'unaccepted' && queue.ignoresUnaccepted ? 'ignored' : 'failed';
      if (status === 'failed') await deadLetterMessage(this.db, queue.unroutedType, incoming, found.reason);
      return { type: undefined, status, statuses: [status], reason: found.reason };
    }

    const { type } = found;
    // The order of keys is kept here, so that the job need not stand in line in Postgres.
    const { orderKey, ...job } = prepareJob(type, incoming);
    const sent: SentMessage = { type: type.name, status: 'waiting', statuses: [], reason: undefined };
    const message = { sent, type, job, orderKey };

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

  noteEnabled(type: string): void {
    this.disabled.delete(type);
  }

  private async deliver(message: Unsettled): Promise<boolean> {
    const { sent, type, job } = message;
    if (this.mustWait(message)) return false;
    if (sent.statuses.length >= MOST_DELIVERIES) {
      throw new UsageError(`A message of ${type.name} still retries after ${MOST_DELIVERIES} deliveries.`);
    }

    const runner = this.runners.get(type) ?? new TypeRunner(this.db, type);
    this.runners.set(type, runner);
    const [{ kind } = { kind: 'postponed' as const }] = await runner.run([job]);

    sent.status = STATUSES[kind];
    sent.statuses.push(sent.status);
    if (kind === 'retry') await this.skipDelay(message);
    if (kind === 'disabled') this.disabled.add(type.name);
    if (kind === 'succeeded' || kind === 'duplicate' || kind === 'dead') this.unsettled.delete(message);
    if (kind !== 'succeeded' && kind !== 'duplicate') sent.reason = await this.reasonOf(message);
    return true;
  }

  /** It is due at once, and comes again from here even where a worker would take it from Postgres. */
  private async skipDelay({ type, job }: Unsettled): Promise<void> {
    await this.db.query(
      `update ${this.db.schema}.message_records set due_at = null, stored = false where type = $1 and key = $2`,
      [type.name, job.key],
    );
  }

  private mustWait(message: Unsettled): boolean {
    const { type, orderKey } = message;
    if (this.disabled.has(type.name)) return true;
    if (orderKey === undefined) return false;

    return [...this.unsettled].find((other) => other.type === type && other.orderKey === orderKey) !== message;
  }

  /** A message whose id belongs to another body has a record of its own, under a longer key. */
  private async reasonOf({ type, job }: Unsettled): Promise<string | undefined> {
    const { rows } = await this.db.query<{ reason: string | null }>(
      `select reason from ${this.db.schema}.message_records
       where type = $1 and starts_with(key, $2) and body_hash = $3 order by length(key) limit 1`,
      [type.name, job.key, job.bodyHash],
    );
    return rows[0]?.reason ?? undefined;
  }
}
