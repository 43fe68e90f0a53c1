import type { Config } from '../../definition/config.js';
import { errorText } from '../../errors/error-text.js';
import type { PollResult } from '../../store/poll.js';
import { CoalescedTask } from '../../util/coalesced-task.js';
import { Health } from '../../util/health.js';
import { addressed } from '../consuming/queues.js';
import type { WorkerContext } from '../context.js';
import { relayOutbox } from './relay-outbox.js';

const REST_MS = 1000;

/** Sends what committed transactions have published. */
export class Relay {
  readonly health: Health;
  private readonly task = new CoalescedTask(() => this.work());
  /** The destinations that refuse their messages. They hold up nothing else, so the worker stays ready. */
  private readonly refusing = new Map<string, { readonly reason: string; readonly triedAt: number }>();
  private isStopping = false;

  constructor(
    private readonly context: WorkerContext,
    private readonly config: Config,
  ) {
    this.health = new Health('The outbox', context.log);
  }

  wake(): void {
    if (!this.health.isFailing) this.task.request();
  }

  onPoll(polled: PollResult): void {
    if (polled.hasOutbox) this.task.request();
    else this.health.clear();
  }

  /** What is left stays in the outbox for the next worker. */
  async stop(): Promise<void> {
    this.isStopping = true;
    await this.task.idle();
  }

  private noteTried(destination: string, reason: string | undefined): void {
    const { log } = this.context;
    const hasChanged = reason !== this.refusing.get(destination)?.reason;

    if (reason === undefined) this.refusing.delete(destination);
    else this.refusing.set(destination, { reason, triedAt: performance.now() });

    if (!hasChanged) return;
    if (reason === undefined) log.info(JSON.parse(destination), 'A destination takes its messages again');
    else
      log.error({ ...JSON.parse(destination), reason }, 'A destination refuses its messages, which wait in the outbox');
  }

  private async work(): Promise<void> {
    const { db, transport, log } = this.context;

    try {
      const sent = await relayOutbox(db, {
        publish: async (messages) => transport.publish(messages.map((message) => addressed(this.config, message))),
        resting: [...this.refusing]
          .filter(([, { triedAt }]) => performance.now() - triedAt < REST_MS)
          .map(([destination]) => destination),
        onTried: (destination, refusal) => this.noteTried(destination, refusal?.message),
        onSetAside: (position, reason) =>
          log.error({ position, reason }, 'A message in the outbox cannot be published'),
      });
      this.health.clear();
      if (sent > 0 && !this.isStopping) this.task.request();
    } catch (error) {
      this.health.report(errorText(error));
    }
  }
}
