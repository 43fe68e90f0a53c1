import { readVariable } from '../definition/document/environment.js';
import { UsageError } from '../errors/usage-error.js';
import { INVALID_URL, isValidUrl, urlsByHost } from '../postgres/database-url.js';
import { addressesIn } from '../transports/rabbitmq/dialer.js';

export const DEFAULT_BATCH_SIZE = 1000;
export const DEFAULT_STALL_MS = 60_000;

const SHORTEST_TOKEN = 16;
/** Enough for one type to run ten batches at once. A connection is opened only when it is needed. */
const LEAST_CONNECTIONS = 12;
const MOST_CONNECTIONS = 20;
const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'];

export interface WorkerSettings {
  readonly databaseUrl: string | undefined;
  readonly brokerUrl: string | undefined;
  readonly schema: string;
  readonly host: string;
  readonly port: number;
  readonly logLevel: string | undefined;
  readonly batchSize: number;
  readonly connections: number | undefined;
  readonly drainMs: number;
  readonly stallMs: number;
  readonly devDir: string | undefined;
  readonly token: string | undefined;
  readonly readToken: string | undefined;
}

/** An empty variable counts as unset. No error quotes a URL, which may hold a password. */
export function readSettings(env: NodeJS.ProcessEnv): WorkerSettings {
  return {
    databaseUrl: readUrl(env, 'DATABASE_URL', ['postgres', 'postgresql']),
    brokerUrl: readUrl(env, 'BROKER_URL', ['amqp', 'amqps', 'redis', 'rediss']),
    schema: env.ROWGATE_SCHEMA || 'rowgate',
    host: env.HOST || '127.0.0.1',
    port: readInteger(env, 'PORT', 0, 65_535) ?? 8080,
    logLevel: readLogLevel(env),
    // AMQP counts the prefetch, which is mostly two or three times this, in 16 bits.
    batchSize: readInteger(env, 'ROWGATE_BATCH_SIZE', 1, 20_000) ?? DEFAULT_BATCH_SIZE,
    connections: readInteger(env, 'ROWGATE_CONNECTIONS', 1, 1000),
    drainMs: (readInteger(env, 'ROWGATE_DRAIN_SECONDS', 1, 86_400) ?? 25) * 1000,
    stallMs: (readInteger(env, 'ROWGATE_STALL_SECONDS', 1, 86_400) ?? DEFAULT_STALL_MS / 1000) * 1000,
    devDir: env.ROWGATE_DEV_DIR || undefined,
    ...readTokens(env),
  };
}

/** What each type can use, so that none waits for another, and one each for the poll and the outbox. */
export function connectionsFor(
  settings: Pick<WorkerSettings, 'connections'>,
  types: readonly { readonly concurrency: number | undefined }[],
  forWorkflows = 0,
): number {
  const askedFor = types.reduce((sum, { concurrency = 1 }) => sum + concurrency - 1, 0);
  return (
    settings.connections ??
    Math.min(Math.max(types.length + 2, LEAST_CONNECTIONS), MOST_CONNECTIONS) + askedFor + forWorkflows
  );
}

export function requireDatabaseUrl({ databaseUrl }: WorkerSettings): string {
  if (databaseUrl) return databaseUrl;
  throw new UsageError('DATABASE_URL is not set. Set it to postgres://USER:PASSWORD@HOST/DATABASE.');
}

export function requireBrokerUrl({ brokerUrl }: WorkerSettings): string {
  if (brokerUrl) return brokerUrl;
  throw new UsageError('BROKER_URL is not set. Set it to amqp://HOST for RabbitMQ or redis://HOST for BullMQ.');
}

function readSecret(env: NodeJS.ProcessEnv, name: string): string | undefined {
  if (env[name] && env[`${name}_FILE`]) throw new UsageError(`Both ${name} and ${name}_FILE are set. Keep one.`);
  return readVariable(env, name);
}

function readTokens(env: NodeJS.ProcessEnv): Pick<WorkerSettings, 'token' | 'readToken'> {
  const [token, readToken] = ['ROWGATE_TOKEN', 'ROWGATE_READ_TOKEN'].map((name) => {
    const given = readSecret(env, name);
    if (given === undefined || (given.length >= SHORTEST_TOKEN && /^[!-~]+$/.test(given))) return given;
    throw new UsageError(
      `${name} must be at least ${SHORTEST_TOKEN} ASCII characters, with no spaces. \`openssl rand -hex 24\` makes one.`,
    );
  });

  if (readToken !== undefined && (token === undefined || token === readToken)) {
    throw new UsageError('ROWGATE_READ_TOKEN needs a ROWGATE_TOKEN beside it, and must differ from it.');
  }
  return { token, readToken };
}

function readUrl(env: NodeJS.ProcessEnv, name: string, schemes: readonly string[]): string | undefined {
  const url = readSecret(env, name);
  const starts = schemes.map((scheme) => `${scheme}://`);
  if (url === undefined) return undefined;

  if (!starts.some((start) => url.startsWith(start))) {
    throw new UsageError(`${name} must start with one of ${starts.join(', ')}`);
  }
  if (!(name === 'DATABASE_URL' ? urlsByHost(url) : [url]).every(isValidUrl) && !addressesIn(url)) {
    throw new UsageError(`${name} ${INVALID_URL}`);
  }
  return url;
}

function readInteger(env: NodeJS.ProcessEnv, name: string, min: number, max: number): number | undefined {
  const text = env[name];
  if (!text) return undefined;

  if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  throw new UsageError(`${name} must be a whole number from ${min} to ${max}, not "${text}".`);
}

function readLogLevel(env: NodeJS.ProcessEnv): string | undefined {
  const level = env.LOG_LEVEL?.toLowerCase() || undefined;
  if (level === undefined || LOG_LEVELS.includes(level)) return level;
  throw new UsageError(`LOG_LEVEL must be one of ${LOG_LEVELS.join(', ')}, not "${env.LOG_LEVEL}".`);
}
