import pg from 'pg';
import type { Connection } from './connection.js';
import { isPostgresError } from './error-class.js';

const TICK_MS = 500;
/** Time is counted in ticks, which stand still while the process is busy or frozen and could not have read an answer. */
const QUIET_TICKS = 3;
const PROBE_TICKS = 6;
/** Postgres is idle while a large statement is still on its way to it. */
const UPLOAD_TICKS = 60;

/** The server process behind a connection. Its start tells it from a later one with the same id. */
export interface Backend {
  readonly pid: number;
  readonly started: string;
}

interface Watched {
  /** Undefined behind a pooler. */
  readonly backend: Backend | undefined;
  progress: number;
  quietTicks: number;
  /** The last probe found Postgres doing nothing for it. */
  wasIdle: boolean;
}

interface Activity extends Backend {
  readonly isBusy: boolean;
}

/**
 * A backend whose state is hidden counts as busy. Behind a pooler, any statement of this role that has lasted a while
 * may be the one in question.
 */
const ACTIVITY = `
  select pid, extract(epoch from backend_start)::text as started,
    coalesce(state, 'disabled') = 'disabled' or state = 'active' and wait_event_type is distinct from 'Client'
      and (pid = any ($1) or xact_start < now() - interval '1 s') as "isBusy"
  from pg_stat_activity where usename = session_user and datname = current_database() and pid <> pg_backend_pid()`;

/**
 * Cuts connections whose link has gone silent. When one has had no answer for a while, it asks Postgres over a new
 * connection whether the statement is still running, so that a long statement or a wait for a lock is left alone.
 */
export class Watchdog {
  private readonly watched = new Map<Connection, Watched>();
  private readonly timer = setInterval(() => this.tick(), TICK_MS).unref();
  private probe: { readonly client: pg.Client; ticks: number } | undefined;

  /** @param primary is asked each time. It knows nothing of connections to a former primary, so those are cut */
  constructor(private readonly primary: () => pg.ClientConfig) {}

  watch(connection: Connection, backend: Backend | undefined): void {
    this.watched.set(connection, { backend, progress: -1, quietTicks: 0, wasIdle: false });
  }

  forget(connection: Connection): void {
    this.watched.delete(connection);
  }

  stop(): void {
    clearInterval(this.timer);
    this.probe?.client.connection.stream.destroy();
  }

  private tick(): void {
    for (const [connection, watched] of this.watched) {
      if (isStill(connection, watched)) watched.quietTicks++;
      else Object.assign(watched, { progress: connection.progress, quietTicks: 0, wasIdle: false });
    }

    if (this.probe) {
      if (++this.probe.ticks >= PROBE_TICKS) this.probe.client.connection.stream.destroy();
      return;
    }

    const quiet = [...this.watched].filter(([, watched]) => isDue(watched));
    // Making a client reads the certificates that the URL names, and those may be missing for a moment.
    if (quiet.length > 0) this.investigate(quiet).catch(() => {});
  }

  private async investigate(quiet: readonly (readonly [Connection, Watched])[]): Promise<void> {
    const client = new pg.Client(this.primary()).on('error', () => {});
    const stillQuiet = () => quiet.filter(([one, watched]) => watched.quietTicks > 0 && isStill(one, watched));
    this.probe = { client, ticks: 0 };
    let isConnected = false;

    try {
      await client.connect();
      isConnected = true;

      const pids = quiet.flatMap(([, { backend }]) => backend?.pid ?? []);
      const { rows } = await client.query<Activity>(ACTIVITY, [pids]);

      for (const [connection, watched] of stillQuiet()) {
        if (!isSilent(connection, watched, rows)) continue;
        connection.cut();

        // Its transaction would keep its locks until Postgres too gave up on the link.
        const orphan = rows.find((row) => isSame(row, watched.backend));
        if (orphan) await client.query('select pg_terminate_backend($1)', [orphan.pid]);
      }
    } catch (error) {
      // A refusal, such as "too many connections", comes from a server that is there.
      if (isPostgresError(error)) return;
      // A pooler lets a client in at once, and then has it wait for as long as every server connection is in use.
      for (const [connection, { backend }] of stillQuiet()) if (backend || !isConnected) connection.cut();
    } finally {
      this.probe = undefined;
      client.end().catch(() => {});
    }
  }
}

function isStill(connection: Connection, watched: Watched): boolean {
  return connection.inFlight > 0 && connection.progress === watched.progress;
}

function isDue({ quietTicks, wasIdle }: Watched): boolean {
  return wasIdle || (quietTicks > 0 && quietTicks % QUIET_TICKS === 0);
}

/** It takes two probes in a row, because the first may have passed the answer on its way. */
function isSilent(connection: Connection, watched: Watched, activity: readonly Activity[]): boolean {
  const { backend, wasIdle, quietTicks } = watched;
  if (connection.isSending && quietTicks < UPLOAD_TICKS) return false;

  watched.wasIdle = !activity.some((row) => row.isBusy && (!backend || isSame(row, backend)));
  return wasIdle && watched.wasIdle;
}

function isSame(one: Backend, other: Backend | undefined): boolean {
  return one.pid === other?.pid && one.started === other.started;
}
