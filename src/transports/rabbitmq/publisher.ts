import { type ConfirmChannel, IllegalOperationError, type Message, type Options } from 'amqplib';
import { Reopening } from '../reopening.js';
import { attempt, DestinationRefused, reasonOf, Unpublishable } from '../transport.js';
import { RabbitConnection } from './connection.js';
import type { Dialer } from './dialer.js';
import { ACCESS_REFUSED, codeOf, NOT_FOUND } from './topology.js';

/** A quorum queue that has no leader, or that a crash left half made, neither confirms a message nor refuses it. */
const CONFIRM_MS = 8000;

/** amqplib's error for a message that RabbitMQ has refused. */
const NACKED = 'message nacked';

const SAFELY: Options.Publish = { persistent: true, mandatory: true };

export interface Publication {
  readonly routingKey: string;
  readonly body: Buffer;
  readonly options: Options.Publish;
  /** Sent instead if amqplib cannot encode the options. */
  readonly fallback?: () => Pick<Publication, 'body' | 'options'>;
}

interface Sending {
  readonly channel: ConfirmChannel;
  readonly routingKeys: ReadonlySet<string>;
  readonly outwaitsBlock: boolean;
  fail(error: Error): void;
}

/**
 * Publishes on a connection of its own: RabbitMQ stops reading from one that publishes while it is short of memory,
 * and that must not hold up the acknowledgements that would free some.
 */
export class RabbitPublisher {
  private readonly connection: RabbitConnection;
  /** By exchange, because publishing to one that is missing closes the channel. */
  private readonly channels = new Map<string, Reopening<ConfirmChannel>>();
  private readonly sendings = new Set<Sending>();
  /** Channels that take no more messages, and are closed once those on their way have been answered. */
  private readonly retired = new WeakSet<ConfirmChannel>();

  constructor(dialer: Dialer) {
    this.connection = new RabbitConnection(dialer, 'publisher');
    this.connection.onBlocked = () => {
      for (const sending of this.sendings) if (!sending.outwaitsBlock) sending.fail(this.blockedError());
    };
  }

  get isBlocked(): boolean {
    return this.connection.blockedBy !== undefined;
  }

  /**
   * Resolves once every message is confirmed to be in a queue. What is on its way when RabbitMQ blocks the connection
   * still arrives afterwards, so a caller that can wait avoids a second copy with `outwaitsBlock`.
   */
  send(exchange: string, publications: readonly Publication[], { outwaitsBlock = false } = {}): Promise<void> {
    return attempt(publishingTo(exchange), async () => {
      if (this.isBlocked) throw this.blockedError();

      const channel = await this.channelFor(exchange);
      const routingKeys = new Set(publications.map(({ routingKey }) => routingKey));
      let sending: Sending | undefined;
      const silence = setTimeout(() => (this.isBlocked ? silence.refresh() : this.giveUp(sending)), CONFIRM_MS);

      await new Promise<void>((resolve, fail) => {
        sending = { channel, routingKeys, outwaitsBlock, fail };
        this.sendings.add(sending);

        let unconfirmed = publications.length;
        const onConfirm = (error: Error | null) => {
          if (sending && this.sendings.has(sending)) silence.refresh();
          if (error?.message === NACKED) this.retire(exchange, channel);
          if (error) fail(classifyRefusal(exchange, error));
          else if (--unconfirmed === 0) resolve();
        };
        for (const publication of publications) publishOne(channel, exchange, publication, onConfirm);
      }).finally(() => {
        clearTimeout(silence);
        if (sending) this.sendings.delete(sending);

        const isSpent = this.retired.has(channel) && ![...this.sendings].some((other) => other.channel === channel);
        if (isSpent) channel.close().catch(() => {});
      });
    });
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  /** RabbitMQ soon stops reading from a connection that waits for such a queue, which would hold up all others. */
  private giveUp(sending: Sending | undefined): void {
    const [routingKey] = sending?.routingKeys ?? [];
    sending?.fail(new Error(`no confirmation came within ${CONFIRM_MS / 1000} s for "${routingKey}"`));
    void this.connection.cut();
  }

  /** A channel that has met a quorum queue between two leaders can go on refusing its messages for good. */
  private retire(exchange: string, channel: ConfirmChannel): void {
    if (!this.retired.has(channel)) this.channels.delete(exchange);
    this.retired.add(channel);
  }

  private channelFor(exchange: string): Promise<ConfirmChannel> {
    const channel = this.channels.get(exchange) ?? new Reopening((onLost) => this.openChannel(exchange, onLost));
    this.channels.set(exchange, channel);
    return channel.get();
  }

  private async openChannel(exchange: string, onLost: () => void): Promise<ConfirmChannel> {
    const channel = await (await this.connection.model()).createConfirmChannel();
    const sendings = () => [...this.sendings].filter((sending) => sending.channel === channel);

    channel.on('close', onLost);
    channel.on('error', (error: Error) => {
      for (const sending of sendings()) sending.fail(classifyRefusal(exchange, error));
    });
    // A message with nowhere to go is returned first, and then confirmed like any other.
    channel.on('return', ({ fields: { routingKey } }: Message) => {
      const reason = exchange ? 'no queue is bound for its routing key' : `there is no queue "${routingKey}"`;
      for (const sending of sendings())
        if (sending.routingKeys.has(routingKey)) sending.fail(refusal(exchange, reason));
    });
    return channel;
  }

  private blockedError(): Error {
    return new Error(`RabbitMQ is blocking publishers (${this.connection.blockedBy})`);
  }
}

function publishingTo(exchange: string): string {
  return exchange ? `publish to the exchange "${exchange}"` : 'publish to RabbitMQ';
}

function refusal(exchange: string, reason: string, isForbidden = false): Error {
  return new DestinationRefused(`Cannot ${publishingTo(exchange)}: ${reason}`, isForbidden);
}

/** Says whose fault it is: the message's, its destination's or, if the error stays as it is, the broker's. */
function classifyRefusal(exchange: string, error: Error): Error {
  if (/message size/.test(error.message)) return new Unpublishable(error.message);

  const isForbidden = codeOf(error) === ACCESS_REFUSED;
  const isRefused = isForbidden || codeOf(error) === NOT_FOUND || error.message === NACKED;
  return isRefused ? refusal(exchange, error.message, isForbidden) : error;
}

function isClosed(error: unknown): boolean {
  return error instanceof IllegalOperationError;
}

function publishOne(
  channel: ConfirmChannel,
  exchange: string,
  publication: Publication,
  onConfirm: (error: Error | null) => void,
): void {
  const publish = ({ body, options }: Pick<Publication, 'body' | 'options'>) =>
    channel.publish(exchange, publication.routingKey, body, Object.assign({}, options, SAFELY), onConfirm);

  try {
    publish(publication);
  } catch (error) {
    if (!publication.fallback)
      throw isClosed(error) ? error : new Unpublishable(`AMQP cannot carry it: ${reasonOf(error)}`);
    publish(publication.fallback());
  }
}
