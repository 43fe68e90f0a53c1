import querystring from 'node:querystring';
import { type Channel, type ChannelModel, connect, credentials } from 'amqplib';
import { Reopening } from '../reopening.js';
import { bestEffort } from '../waiting.js';

import type { Dialer } from './dialer.js';
import { keepHeadersExact } from './exact-headers.js';
import { joinWrites } from './join-writes.js';

const CONNECT_TIMEOUT_MS = 4000;

interface OpenConnection {
  readonly model: ChannelModel;
  readonly socket: AbortController;
}

/** A connection that is made again when it is next needed. amqplib's own recovery would not mend channels. */
export class RabbitConnection {
  /** Why RabbitMQ has stopped reading from this connection, while it is short of memory or disk. */
  blockedBy: string | undefined;
  onBlocked: (() => void) | undefined;

  private readonly connection = new Reopening((onLost) => this.dialer.dial((url) => this.connect(url, onLost)));

  constructor(
    private readonly dialer: Dialer,
    private readonly purpose: string,
  ) {}

  async model(): Promise<ChannelModel> {
    return (await this.connection.get()).model;
  }

  /** Lends a channel of its own to an operation that RabbitMQ may refuse, which closes the channel. */
  async withChannel<T>(operation: (channel: Channel) => Promise<T>): Promise<T> {
    const channel = await (await this.model()).createChannel();
    channel.on('error', () => {});
    try {
      return await operation(channel);
    } finally {
      await channel.close().catch(() => {});
    }
  }

  /** Ends the present connection with no closing handshake. Whatever is under way on it fails. */
  async cut(): Promise<void> {
    (await this.connection.present())?.socket.abort();
  }

  async close(): Promise<void> {
    const connection = await this.connection.end();
    await bestEffort(connection?.model.close());
    connection?.socket.abort();
  }

  private async connect(url: URL, onLost: () => void): Promise<OpenConnection> {
    const socket = new AbortController();
    const options = {
      noDelay: true,
      timeout: CONNECT_TIMEOUT_MS,
      signal: socket.signal,
      credentials: credentialsIn(url),
      clientProperties: { connection_name: `rowgate ${this.purpose}` },
    };
    const model = await connect(url.href, options);
    keepHeadersExact(model);
    joinWrites(model);

    // An error is followed by 'close', and whatever was under way rejects.
    model.on('error', () => {});
    model.on('blocked', (reason: string) => {
      this.blockedBy = reason;
      this.onBlocked?.();
    });
    model.on('unblocked', () => {
      this.blockedBy = undefined;
    });
    model.on('close', () => {
      this.blockedBy = undefined;
      onLost();
      // amqplib only half-closes the socket, which would stay for good on a link that has gone silent.
      setImmediate(() => socket.abort());
    });

    return { model, socket };
  }
}

/** amqplib would decode them as Latin-1. With none, it signs in as guest. */
function credentialsIn({ username, password }: URL): ReturnType<typeof credentials.plain> | undefined {
  if (!username && !password) return undefined;
  return credentials.plain(querystring.unescape(username), querystring.unescape(password));
}
