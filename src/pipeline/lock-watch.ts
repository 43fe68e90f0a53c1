import type { Connection } from '../postgres/connection.js';
import type { Database } from '../postgres/database.js';

const LOOK_MS = 1000;
const FORGOTTEN_MS = 3000;

/** A lock that a type has been waiting for. */
export interface LockWait {
  readonly ms: number;
  /** The `application_name` of the session that has it. Both are undefined behind a pooler. */
  readonly application: string | undefined;
  readonly pid: number | undefined;
}

/** Finds out on whom a type's transactions wait. */
export class LockWatch {
  private seen: (Omit<LockWait, 'ms'> & { readonly since: number; readonly at: number }) | undefined;

  constructor(private readonly db: Database) {}

  get current(): LockWait | undefined {
    const { seen } = this;
    const now = performance.now();
    return seen && now - seen.at < FORGOTTEN_MS ? { ...seen, ms: now - seen.since } : undefined;
  }

  /**
   * Gives the function that ends the watch.
   * @param firstMs how soon to look, where the transaction is expected to wait
   */
  watch({ pid }: Connection, firstMs = LOOK_MS): () => void {
    if (pid === undefined || this.db.isSingle) return () => {};

    const look = (): void => {
      timer = setTimeout(look, LOOK_MS);
      this.look(pid).catch(() => {});
    };
    let timer = setTimeout(look, firstMs);
    return () => clearTimeout(timer);
  }

  /** A wait has ended without the lock. */
  noteGivenUp(): void {
    const { application, pid } = this.current ?? {};
    this.note({ application, pid });
  }

  clear(): void {
    this.seen = undefined;
  }

  private async look(pid: number): Promise<void> {
    const { rows } = await this.db.query<Omit<LockWait, 'ms'>>(
      `select holder as pid, (select application_name from pg_stat_get_activity(holder)) as application
       from unnest(pg_blocking_pids($1)) holder limit 1`,
      [pid],
    );
    if (rows[0]) this.note(rows[0]);
  }

  private note(holder: Omit<LockWait, 'ms'>): void {
    const at = performance.now();
    this.seen = { ...holder, at, since: at - (this.current?.ms ?? 0) };
  }
}
