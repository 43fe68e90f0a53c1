import { hash } from 'node:crypto';
import { limiterOf } from '../../connections/limiter.js';
import { postJson } from '../../connections/post-json.js';
import { isSuccess, isTransient } from '../../connections/send-request.js';
import { type Config, typeNamed } from '../../definition/config.js';
import type { HttpConnection } from '../../definition/connection-definition.js';
import type { NotifyRule } from '../../definition/notify.js';
import { Call } from '../../engine/call-memory.js';
import { errorText } from '../../errors/error-text.js';
import { sharedRatesIn } from '../../store/call-rates.js';
import { LEASE_MS } from '../../store/lease.js';
import { type Incident, Notifications } from '../../store/notifications.js';
import { addToOutbox } from '../../store/outbox.js';
import { CoalescedTask } from '../../util/coalesced-task.js';
import type { WorkerContext } from '../context.js';

const PAUSE_MS = 1500;
/** A shorter hold, as for a lost connection, is not worth a notification. */
const SHORTEST_HOLD_MS = 3000;

interface NotifierSetup {
  readonly config: Config;
  readonly consoleUrl: string;
  /** For each type that is on hold in this worker, for how long it has been. */
  holds(): readonly (readonly [type: string, ms: number])[];
}

/** Carries out one rule of `notify`. Every worker looks for incidents, and the one that claims one in Postgres sends it. */
export class Notifier {
  private readonly task = new CoalescedTask((signal) => this.work(signal));
  private readonly notifications: Notifications;
  private readonly receiver: string;
  private heldSince = new Map<string, Date>();
  /** The last post, which may still be waiting for its connection's `rate` or `concurrency`. */
  private call: Call | undefined;

  constructor(
    private readonly rule: NotifyRule,
    private readonly setup: NotifierSetup,
    private readonly context: WorkerContext,
  ) {
    const { to } = rule;
    this.receiver =
      'connection' in to ? `connection ${to.connection.name}` : `type ${to.type} ${to.queue ?? ''}`.trim();
    this.notifications = new Notifications(context.db, this.receiver);
  }

  onPoll(): void {
    this.task.requestIfRested(PAUSE_MS);
  }

  stop(): Promise<void> {
    this.call?.withdraw();
    return this.task.stop();
  }

  /** A failure makes no worker unready, since messages still move. */
  private async work(signal: AbortSignal): Promise<void> {
    const { on, to } = this.rule;
    const holds = this.setup.holds().filter(([, ms]) => ms >= SHORTEST_HOLD_MS);
    this.heldSince = new Map(holds.map(([type, ms]) => [type, this.heldSince.get(type) ?? new Date(Date.now() - ms)]));

    try {
      // A notification that becomes a dead letter must not lead to another.
      for (const incident of await this.notifications.due(on, this.heldSince, 'type' in to ? to.type : undefined)) {
        if (signal.aborted) return;

        const id = hash('sha256', `${this.receiver} ${incident.cause} ${incident.at}`).slice(0, 32);
        const json = JSON.stringify(notificationOf(incident, this.setup.consoleUrl));
        if ('connection' in to) await this.post(to.connection, incident, id, json);
        else await this.publish(to, incident, id, json);
      }
    } catch (error) {
      this.context.log.warn({ to: this.receiver, reason: errorText(error) }, 'A notification could not be sent yet');
    }
  }

  private async post(connection: HttpConnection, incident: Incident, id: string, json: string): Promise<void> {
    const limiter = limiterOf(connection);
    const call = new Call('', () => this.postNow(connection, incident, id, json).then(() => null), limiter);
    this.call = call;
    call.start(0, sharedRatesIn(this.context.db));

    await call.done;
    if (call.state === 'ended') call.result();
  }

  /** The incident is taken only now, so that its lease does not run out during the wait for the connection's limits. */
  private async postNow(connection: HttpConnection, incident: Incident, id: string, json: string): Promise<void> {
    const { notifications } = this;
    if (!(await notifications.take(incident, connection.timeoutMs + LEASE_MS))) return;

    let retryAfterMs = 0;
    try {
      const reply = await postJson(connection, { id, json });
      retryAfterMs = reply.retryAfterMs ?? 0;
      if (retryAfterMs > 0 && isTransient(reply.status)) await limiterOf(connection).pause(retryAfterMs);
      if (!isSuccess(reply.status)) throw new Error(`The connection "${connection.name}" answered ${reply.status}.`);
    } catch (error) {
      await notifications.markFailed(incident, retryAfterMs);
      throw error;
    }
    await notifications.markTold(incident);
  }

  private async publish(to: { type: string; queue: string | undefined }, incident: Incident, id: string, json: string) {
    const { db } = this.context;
    const destination = { queue: to.queue ?? typeNamed(this.setup.config, to.type).queue };

    await db.transaction(async (transaction) => {
      if (!(await this.notifications.take(incident, 0, transaction))) return;
      await addToOutbox(transaction, [{ destination, id, name: to.type, body: Buffer.from(json), headers: {} }]);
      await this.notifications.markTold(incident, transaction);
    });
  }
}

/** It holds only names from the config, a count and a time. A reason may quote a message, so none is given. */
function notificationOf({ event, type, step, count, at, run }: Incident, consoleUrl: string) {
  const counted = (noun: string) => `${count} ${noun}${count === 1 ? '' : 's'}`;
  const where = step === null ? '' : ` at ${event === 'runFailed' ? 'task' : 'step'} ${step}`;
  const ofType = new URLSearchParams({ type });

  const [what, page] = {
    dead: [`${counted('new dead letter')} of ${type}${where}`, `dead?${ofType}`],
    disabled: [`${type} was disabled${where}`, `type?${ofType}`],
    held: [`${type} is on hold, and its messages wait`, `type?${ofType}`],
    runFailed: [`${counted('run')} of ${type} failed${where}`, `run?id=${run}`],
  }[event];

  const link = `${consoleUrl.replace(/\/$/, '')}/#/${page}`;
  return { text: `Rowgate: ${what}. ${link}`, event, type, step, count, at, link };
}
