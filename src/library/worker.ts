import { setTimeout as sleep } from 'node:timers/promises';
import { type Logger, pino } from 'pino';
import { openTransport } from '../transports/open.js';
import { checkDestinations } from '../worker/check-destinations.js';
import { chosenTypes, workflowConnections } from '../worker/chosen.js';
import { connectionsFor, readSettings, requireBrokerUrl, requireDatabaseUrl } from '../worker/settings.js';
import type { TypedExtensions } from './extensions.js';

const READY_POLL_MS = 25;

export interface WorkerOptions {
  /** The config folder. Default: `config`. */
  readonly config?: string | undefined;
  /** Default: `DATABASE_URL`. */
  readonly databaseUrl?: string | undefined;
  /** Default: `BROKER_URL`. */
  readonly brokerUrl?: string | undefined;
  /** The schema of Rowgate's own tables. Default: `ROWGATE_SCHEMA`, else `rowgate`. */
  readonly schema?: string | undefined;
  /** The names of the types to run. Default: all. */
  readonly only?: readonly string[] | undefined;
  /** Added to those of the folder's `extensions.ts`. Where both have a name, these win. */
  readonly extensions?: TypedExtensions | undefined;
  /** Default: warnings and errors, as JSON lines on standard output. */
  readonly log?: Logger | undefined;
}

export interface RunningWorker {
  /** Why it is not ready, for your own health check. Empty when every enabled type is able to run. */
  problems(): string[];
  /** In Prometheus's text format, for your own `/metrics`. */
  metrics(): Promise<string>;
  /** Resolves once there are no problems. After the time (default 30,000) it rejects with them, and goes on trying. */
  ready(timeoutMs?: number): Promise<void>;
  /** Finishes or gives back every message that it holds, and disconnects. */
  stop(): Promise<void>;
}

/**
 * Starts a worker in this process. It opens no port and handles no signal. It rejects only for a bad definition or
 * setting: servers that are down show in `problems()` until they are back.
 *
 * ```ts
 * const worker = await startWorker({ config: 'config' });
 * process.once('SIGTERM', () => worker.stop());
 * ```
 */
export async function startWorker(options: WorkerOptions = {}): Promise<RunningWorker> {
  // An application that only publishes loads none of these.
  const { loadConfig } = await import('../definition/load.js');
  const { openDatabase } = await import('../postgres/database.js');
  const workers = await import('../worker/worker.js');

  const { only, log = pino({ level: 'warn' }) } = options;
  const settings = readSettings(environmentOf(options));
  const [databaseUrl, brokerUrl] = [requireDatabaseUrl(settings), requireBrokerUrl(settings)];
  const config = await loadConfig(options.config ?? 'config', process.env, options.extensions);
  const types = chosenTypes(config, only);

  const db = openDatabase(databaseUrl, {
    schema: settings.schema,
    connections: connectionsFor(settings, types, workflowConnections(config, only)),
  });
  const transport = await openTransport(brokerUrl, { log });
  checkDestinations(config, transport.kind);
  const worker = workers.launchWorker({ ...settings, config, db, transport, log, only });
  let stopping: Promise<void> | undefined;

  async function ready(timeoutMs = 30_000): Promise<void> {
    const deadline = performance.now() + timeoutMs;

    for (let problems = worker.problems(); problems.length > 0; problems = worker.problems()) {
      if (stopping || performance.now() > deadline) throw new Error(`The worker is not ready: ${problems.join('; ')}`);
      await sleep(READY_POLL_MS);
    }
  }

  async function stop(): Promise<void> {
    await worker.stop();
    await Promise.all([transport.close(), db.close()]);
  }

  return { problems: () => worker.problems(), metrics: worker.metrics, ready, stop: () => (stopping ??= stop()) };
}

/** `PORT` and `LOG_LEVEL` are the application's own, and need not suit Rowgate. */
function environmentOf({ databaseUrl, brokerUrl, schema }: WorkerOptions): NodeJS.ProcessEnv {
  return {
    ...process.env,
    PORT: undefined,
    LOG_LEVEL: undefined,
    ...(databaseUrl && { DATABASE_URL: databaseUrl, DATABASE_URL_FILE: undefined }),
    ...(brokerUrl && { BROKER_URL: brokerUrl, BROKER_URL_FILE: undefined }),
    ...(schema && { ROWGATE_SCHEMA: schema }),
  };
}
