import type { Readable } from 'node:stream';
import type { ChannelModel } from 'amqplib';
import { MOST_HELD_BYTES } from '../transport.js';
import { RabbitConnection } from './connection.js';
import type { Dialer } from './dialer.js';

/** Each takes one of the broker's open files, for each worker. */
export const MOST_CONSUMER_CONNECTIONS = 32;

export interface ConsumerLink {
  readonly connection: RabbitConnection;
  readonly pause: ReadPause;
}

/** Gives each consumer a connection of its own, so that its back-pressure holds up no other queue, until there are too many. */
export class ConsumerLinks {
  private readonly users = new Map<ConsumerLink, number>();

  constructor(private readonly dialer: Dialer) {}

  take(queue: string): ConsumerLink {
    const isFull = this.users.size >= MOST_CONSUMER_CONNECTIONS;
    const [link, users] = isFull
      ? [...this.users].reduce((least, each) => (each[1] < least[1] ? each : least))
      : [{ connection: new RabbitConnection(this.dialer, `consumer of ${queue}`), pause: new ReadPause() }, 0];

    this.users.set(link, users + 1);
    return link;
  }

  async giveBack(link: ConsumerLink): Promise<void> {
    const users = (this.users.get(link) ?? 1) - 1;
    if (users > 0) {
      this.users.set(link, users);
    } else {
      this.users.delete(link);
      await link.connection.close();
    }
  }
}

/**
 * Stops reading from a connection while one of its consumers holds too many bytes. RabbitMQ's own limit counts
 * messages, and amqplib reads whatever comes.
 */
class ReadPause {
  private stream: Readable | undefined;
  private readonly shutBy = new Set<BackPressure>();

  /** This reaches into amqplib, whose version is pinned for that reason. */
  fit({ connection }: ChannelModel): void {
    const { stream } = connection as unknown as { stream: Readable };
    const { read } = stream;
    if (stream === this.stream) return;

    this.stream = stream;
    stream.read = (size) => (this.shutBy.size > 0 && size !== 0 ? null : read.call(stream, size));

    // The broker's heartbeats wait behind the messages too.
    let hasHeard = true;
    Object.defineProperty(connection, 'recvSinceLastCheck', {
      get: () => hasHeard || this.shutBy.size > 0,
      set: (value: boolean) => {
        hasHeard = value;
      },
    });
  }

  shut(by: BackPressure): void {
    this.shutBy.add(by);
  }

  open(by: BackPressure): void {
    if (this.shutBy.delete(by)) setImmediate(() => this.stream?.emit('readable'));
  }
}

/** Counts the bytes of the bodies that one consumer holds, and shuts its connection while they are too many. */
export class BackPressure {
  private bytes = 0;
  private isUnlimited = false;

  constructor(private readonly pause: ReadPause) {}

  get isOverfull(): boolean {
    return this.bytes >= MOST_HELD_BYTES;
  }

  /** Negative for bytes that are no longer held. */
  count(bytes: number): void {
    const wasOverfull = this.isOverfull;
    this.bytes += bytes;
    if (wasOverfull === this.isOverfull || this.isUnlimited) return;

    if (wasOverfull) this.pause.open(this);
    else this.pause.shut(this);
  }

  /** For a consumer that is stopping: the answer to its cancel comes only behind all the messages on their way. */
  liftLimit(): void {
    this.isUnlimited = true;
    this.pause.open(this);
  }
}
