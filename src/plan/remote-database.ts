import type { PostgresConnection } from '../definition/connection-definition.js';
import { type Connection, statement } from '../postgres/connection.js';
import { type Database, openDatabase } from '../postgres/database.js';
import { classify, DatabaseFault, isPostgresError } from '../postgres/error-class.js';
import { calling, settingCalls, valueSettingCalls } from '../target/settings.js';

/** Postgres gets this long, after its own timeout, to say that a statement has timed out. */
const GRACE_MS = 1000;

const BEGIN_READ_ONLY = statement('begin isolation level read committed read only');

/** Another database cannot answer just now. That is the fault of no message, and Rowgate's own database is well. */
export class RemoteOutage extends Error {
  override readonly name: string = 'RemoteOutage';
}

/** The Postgres behind a connection of rowgate.yaml. Nothing is ever written to it. */
export class RemoteDatabase {
  /** Only for reading the catalog. */
  readonly db: Database;

  /** Its pool closes with that of `own`. */
  constructor(
    own: Database,
    readonly connection: PostgresConnection,
  ) {
    const { name, url, concurrency } = connection;
    const pool = own.companion(`${name} ${concurrency} ${url}`, () =>
      openDatabase(url, { schema: 'public', connections: concurrency }),
    );
    this.db = pool.lending((work) => pool.withConnection((link) => this.watched(link, work)));
  }

  /** Lends a connection in a read-only transaction. Throws `RemoteOutage`, unless Postgres refuses a statement. */
  read<Result>(timezone: string, work: (link: Connection) => Promise<Result>): Promise<Result> {
    const { timeoutMs } = this.connection;
    // A table that somebody has locked is thus told from a statement that is slow.
    const limits = { statement_timeout: timeoutMs, lock_timeout: Math.ceil(timeoutMs / 2), jit: 'off' };
    const settings = statement(calling([...valueSettingCalls(timezone), ...settingCalls(limits)]));

    return this.guarded(() =>
      this.db.withConnection(async (link) => {
        const [, , result] = await Promise.all([link.execute(BEGIN_READ_ONLY), link.execute(settings), work(link)]);
        await link.rollback();
        return result;
      }),
    );
  }

  /** Turns a fault of the link or of the server into a `RemoteOutage`. */
  async guarded<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      // A write that a view or a function attempts would be refused however long Rowgate waited.
      if (isWriteRefused(error) || ['data', 'timeout', 'bug'].includes(classify(error))) throw error;
      throw this.outage(reasonOf(error as Error));
    }
  }

  outage(reason: string): RemoteOutage {
    return new RemoteOutage(`The connection "${this.connection.name}" is not available: ${reason}`);
  }

  /** Cuts a link that stays silent for longer than the timeout. */
  private async watched<Result>(link: Connection, work: (link: Connection) => Promise<Result>): Promise<Result> {
    let seen = -1;
    let silentMs = 0;
    const timer = setInterval(() => {
      silentMs = link.inFlight > 0 && link.progress === seen ? silentMs + GRACE_MS / 2 : 0;
      seen = link.progress;
      if (silentMs >= this.connection.timeoutMs + GRACE_MS) link.cut();
    }, GRACE_MS / 2);

    return work(link).finally(() => clearInterval(timer));
  }
}

export function isWriteRefused(error: unknown): boolean {
  return isPostgresError(error) && error.code === '25006';
}

/** An error from connecting quotes parts of the URL, so only its code is given. */
function reasonOf(error: Error): string {
  if (error instanceof DatabaseFault) return (error.cause as { code?: string } | undefined)?.code ?? 'no answer';
  return isPostgresError(error) && error.severity === 'FATAL' ? `SQLSTATE ${error.code}` : error.message;
}
