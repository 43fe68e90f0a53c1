import { beginText, type Connection } from '../postgres/connection.js';
import type { Database } from '../postgres/database.js';

const KEEP_ALIVE_MS = 3000;
const SUSPEND_MS = 20;

type Use<Result> = (connection: Connection) => Promise<Result>;

interface Open {
  readonly connection: Connection;
  readonly pid: number;
  /** Gives the connection back to the pool. */
  release(): void;
}

/**
 * The workflow's transaction. It begins at its first use, and takes one use at a time.
 *
 * A database with one connection could do nothing else while this is open. There it is rolled back whenever it is idle,
 * and its work is done again before the next use.
 */
export class SharedTransaction {
  private open: Open | undefined;
  private timer: NodeJS.Timeout | undefined;
  private redo: Use<unknown>[] = [];
  private isBusy = false;

  constructor(
    private readonly db: Database,
    private readonly settings: string,
  ) {}

  /** Its server process, while it is open and no task is using it. */
  get idlePid(): number | undefined {
    return this.isBusy ? undefined : this.open?.pid;
  }

  /** Does some work in it. Work that fails undoes only itself. */
  async add<Result>(work: Use<Result>): Promise<Result> {
    const result = await this.use(async (connection) => {
      await connection.query('savepoint task');
      try {
        const done = await work(connection);
        await connection.query('release task');
        return done;
      } catch (error) {
        await connection.query('rollback to task; release task');
        throw error;
      }
    });

    if (this.db.isSingle) this.redo.push(work);
    return result;
  }

  /** If the commit fails, all is rolled back. */
  async commit(record: Use<unknown>): Promise<void> {
    try {
      await this.use(async (connection) => {
        await connection.resetSession(this.settings);
        await record(connection);
        await connection.commit();
      });
      this.release();
    } finally {
      await this.rollback();
    }
  }

  async rollback(): Promise<void> {
    this.redo = [];
    await this.suspend();
  }

  private async use<Result>(work: Use<Result>): Promise<Result> {
    clearInterval(this.timer);
    this.isBusy = true;

    try {
      return await work(this.open?.connection ?? (await this.begin()));
    } finally {
      this.isBusy = false;
      this.timer = this.db.isSingle
        ? setInterval(() => this.suspend(), SUSPEND_MS)
        : setInterval(() => this.open?.connection.query('select').catch(() => {}), KEEP_ALIVE_MS);
    }
  }

  private async begin(): Promise<Connection> {
    const { connection, release } = await new Promise<Omit<Open, 'pid'>>((lent, reject) => {
      const keep = (connection: Connection) => new Promise<void>((release) => lent({ connection, release }));
      this.db.withConnection(keep).catch(reject);
    });
    this.open = { connection, release, pid: 0 };

    try {
      await connection.query(`${beginText()}; ${this.settings}`);
      const { rows } = await connection.query<{ pid: number }>('select pg_backend_pid() as pid');
      this.open = { connection, release, pid: rows[0]?.pid ?? 0 };

      for (const work of this.redo) await work(connection);
      return connection;
    } catch (error) {
      await this.suspend();
      throw error;
    }
  }

  private async suspend(): Promise<void> {
    const { open } = this;
    this.open = undefined;
    clearInterval(this.timer);

    await open?.connection.abandon();
    open?.release();
  }

  private release(): void {
    this.open?.release();
    this.open = undefined;
  }
}
