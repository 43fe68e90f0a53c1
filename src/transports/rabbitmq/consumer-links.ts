import { ReadPause } from './back-pressure.js';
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
