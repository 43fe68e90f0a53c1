import { delayAfter } from '../../util/retry.js';
import { attempt, BrokerError } from '../transport.js';

const BACKOFF = { delaysMs: [200, 400, 800, 1600, 3200, 5000] };

/** Each side gives up on a silent link after two to three of these. RabbitMQ's own default is a minute. */
const HEARTBEAT_SECONDS = 3;

/** A broker that is out of open files leaves new connections waiting, and tells a client nothing. */
const OUT_OF_FILES =
  'If RabbitMQ is running, it may be out of open files, of which each queue takes some. ' +
  'See `rabbitmq-diagnostics status`, and raise its limit or let types share a queue';

/** One URL for each host of `amqp://user:password@one,two:5673/vhost`. Undefined if the text is no such URL. */
export function addressesIn(text: string): URL[] | undefined {
  const [, start, hosts = '', rest] = /^\s*(amqps?:\/\/(?:[^/?#]*@)?)([^/?#]*)(.*)$/is.exec(text) ?? [];
  const urls = hosts.split(',').map((host) => `${start}${host}${rest}`);
  return urls.every((url) => URL.canParse(url)) ? urls.map((url) => new URL(url)) : undefined;
}

/** Chooses the node for each of a worker's connections, and keeps them from piling on a broker that is in trouble. */
export class Dialer {
  /** Where the last connection was made. Workers start at random, which spreads them over the nodes. */
  private preferred: number;
  private failure: { readonly error: unknown; readonly tried: number; readonly until: number } | undefined;
  private trial: Promise<unknown> | undefined;

  constructor(private readonly addresses: readonly URL[]) {
    this.preferred = Math.floor(Math.random() * addresses.length);
    for (const { searchParams } of addresses) {
      if (!searchParams.has('heartbeat')) searchParams.set('heartbeat', String(HEARTBEAT_SECONDS));
    }
  }

  /** After a failure, calls fail at once for a pause that doubles. Then one tries, and the others wait for it. */
  async dial<Connection>(connect: (url: URL) => Promise<Connection>): Promise<Connection> {
    while (this.trial) await this.trial;
    const { failure } = this;
    if (failure && performance.now() < failure.until) throw failure.error;

    const connecting = this.tryEach(connect, (failure?.tried ?? 0) + 1);
    if (failure) {
      const end = () => (this.trial = undefined);
      this.trial = connecting.then(end, end);
    }
    return connecting;
  }

  private async tryEach<Connection>(connect: (url: URL) => Promise<Connection>, tried: number): Promise<Connection> {
    const { addresses, preferred } = this;
    const reasons: string[] = [];

    for (let step = 0; step < addresses.length; step++) {
      const index = (preferred + step) % addresses.length;
      const url = addresses[index] as URL;
      try {
        const connection = await attempt(`connect to RabbitMQ at ${url.host}`, () => connect(url));
        this.preferred = index;
        this.failure = undefined;
        return connection;
      } catch (error) {
        reasons[index] = (error as BrokerError).message;
      }
    }

    const text = reasons.join('; ');
    const error = new BrokerError(text.includes('ETIMEDOUT') ? `${text}. ${OUT_OF_FILES}` : text);
    // With jitter, so that workers do not come back all at once.
    this.failure = { error, tried, until: performance.now() + delayAfter(BACKOFF, tried) * (1 - Math.random() / 2) };
    throw error;
  }
}
