import pg from 'pg';
import { errorText } from '../errors/error-text.js';
import { withRemedy } from './database-url.js';

/** One host is down, or is not the primary. */
class HostFailure extends Error {}

/** What a pool knows of the hosts in its URL. */
class Hosts {
  /** Where the last connection was made. */
  primary: pg.ClientConfig;
  /** Where the next one is tried. */
  next: pg.ClientConfig;
  readonly failures = new Map<pg.ClientConfig, string>();

  constructor(readonly all: readonly pg.ClientConfig[]) {
    this.primary = this.next = all[0] as pg.ClientConfig;
  }

  noteFailure(host: pg.ClientConfig, reason: string): void {
    this.failures.set(host, reason);
    if (this.next === host) this.next = this.all[(this.all.indexOf(host) + 1) % this.all.length] as pg.ClientConfig;
  }
}

/** Stays with one host for as long as that takes connections and writes, and then tries the others in their order. */
export class PrimaryPool extends pg.Pool {
  private readonly hosts: Hosts;

  constructor(options: pg.PoolConfig, all: readonly pg.ClientConfig[]) {
    const hosts = new Hosts(all);
    super({ ...options, Client: clientFor(hosts, options) });
    this.hosts = hosts;
  }

  get primary(): pg.ClientConfig {
    return this.hosts.primary;
  }

  override async connect(): Promise<pg.PoolClient> {
    const { all, failures } = this.hosts;

    for (const _ of all) {
      try {
        return await super.connect();
      } catch (error) {
        // The pool wraps the error of a connection that it has ended for taking too long.
        if (![error, (error as Error).cause].some((each) => each instanceof HostFailure)) throw error;
      }
    }
    throw new Error(`no host is a primary that answers. ${all.flatMap((host) => failures.get(host) ?? []).join('; ')}`);
  }
}

/** The check is part of connecting, so that the pool's time limit covers it. */
function clientFor(hosts: Hosts, options: pg.ClientConfig): new () => pg.ClientBase {
  return class extends pg.Client {
    private readonly settings = hosts.next;

    constructor() {
      super({ ...options, ...hosts.next });
    }

    /** The pool uses only the form with a callback. */
    override connect(callback?: unknown): never {
      const done = callback as (error?: unknown) => void;
      return this.connectToPrimary().then(() => done(), done) as never;
    }

    private async connectToPrimary(): Promise<void> {
      try {
        this.on('error', () => {});
        await super.connect();
        const { rows } = await this.query('show transaction_read_only');
        if (rows[0].transaction_read_only === 'on') throw new Error('it is read-only');
        hosts.primary = hosts.next = this.settings;
      } catch (error) {
        this.connection.stream.destroy();
        const cause = error instanceof AggregateError ? error.errors[0] : error;
        hosts.noteFailure(this.settings, `${this.host}:${this.port}: ${errorText(withRemedy(cause))}`);
        throw new HostFailure();
      }
    }
  };
}
