import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { parseDocument, stringify } from 'yaml';
import { createDatabase, type TestDatabase } from './database.js';
import { type BrokerKind, openProducer, type Producer, SERVER_OF, type TestMessage } from './producer.js';
import { type CliResult, type Environment, type RunningWorker, runCli, spawnWorker } from './rowgate.js';
import type { ServerName } from './server-names.js';
import { uniqueName } from './unique-name.js';

export { BROKERS, type BrokerKind, SERVER_OF } from './producer.js';

export interface SiteOptions {
  /** With none, the site has no BROKER_URL. */
  readonly broker?: BrokerKind;
  /** The target tables. They are created, and written to `config/schema.sql`. */
  readonly schema?: string;
  /** Each as YAML text or as an object. Its queue gets a suffix that no other site has. */
  readonly types?: readonly (string | object)[];
  /** More files, by their path in the site's folder, such as `config/extensions.ts`. */
  readonly files?: Readonly<Record<string, string | Buffer>>;
  readonly env?: Environment;
  /** Servers to use in place of the shared ones. */
  readonly servers?: Partial<Record<ServerName, string>>;
}

export interface WorkerOptions {
  /** What follows `worker` on the command line. */
  readonly args?: readonly string[];
  readonly env?: Environment;
  readonly nodeArgs?: readonly string[];
  readonly cliPath?: string;
  /** False returns at once, for a worker that is not expected to become ready. */
  readonly ready?: boolean;
}

/** One installation of Rowgate, driven from outside as its user would drive it. */
export interface Site {
  /** The working directory of its commands. It holds `config/`. */
  readonly dir: string;
  readonly database: TestDatabase;
  /** What its commands get. QUEUE_SUFFIX is there for queue names in `files`. */
  readonly env: Environment;
  /** The broker's name for a type's queue, or for a queue that the definitions name. */
  queue(name: string): string;
  write(path: string, content: string | Buffer): Promise<void>;
  cli(args: readonly string[], options?: { input?: string | Buffer; env?: Environment }): Promise<CliResult>;
  startWorker(options?: WorkerOptions): Promise<RunningWorker>;
  publish(type: string, messages: readonly TestMessage[]): Promise<void>;
  /** How many messages the broker has ready for a consumer. */
  waiting(type: string): Promise<number>;
  /** How many dead letters the broker holds. */
  dead(type: string): Promise<number>;
  readonly sql: TestDatabase['sql'];
  readonly rows: TestDatabase['rows'];
  /** Kills its workers, and deletes its queues, database and folder. */
  remove(): Promise<void>;
}

export async function createSite(options: SiteOptions): Promise<Site> {
  const { broker, schema, types = [], files = {}, servers = {} } = options;
  const suffix = uniqueName('');
  const typeFiles = types.map((type) => typeFile(type, suffix));

  const brokerUrl =
    broker && (servers[SERVER_OF[broker]] ?? (await import('./servers.js')).serverUrl(SERVER_OF[broker]));
  const database = await createDatabase(schema, servers.postgres);
  const dir = await mkdtemp(join(tmpdir(), 'rowgate-site-'));
  const env = { DATABASE_URL: database.url, BROKER_URL: brokerUrl, QUEUE_SUFFIX: suffix, ...options.env };

  const queues = new Map(typeFiles.map((file) => [file.type, file.queue]));
  const workers: RunningWorker[] = [];
  let producer: Promise<Producer> | undefined;

  function queue(name: string): string {
    if (!queues.has(name)) queues.set(name, name + suffix);
    return queues.get(name) as string;
  }

  function connected(): Promise<Producer> {
    if (!broker || !brokerUrl) throw new Error('This site has no broker. Name one in createSite.');
    producer ??= openProducer(broker, brokerUrl);
    return producer;
  }

  async function write(path: string, content: string | Buffer): Promise<void> {
    await mkdir(dirname(join(dir, path)), { recursive: true });
    await writeFile(join(dir, path), content);
  }

  async function startWorker({ args = [], ready = true, ...launch }: WorkerOptions = {}): Promise<RunningWorker> {
    const worker = await spawnWorker(['worker', ...args], { ...launch, cwd: dir, env: { ...env, ...launch.env } });
    workers.push(worker);
    if (ready) await worker.untilReady();
    return worker;
  }

  async function removeQueues(): Promise<void> {
    // On a connection of its own, in case the test has restarted the broker.
    await producer?.then((stale) => stale.close()).catch(() => {});
    producer = undefined;

    const fresh = await connected();
    for (const name of new Set(queues.values())) await fresh.remove(name);
    await fresh.close();
  }

  await mkdir(join(dir, 'config/types'), { recursive: true });
  if (schema) await write('config/schema.sql', schema);
  for (const file of typeFiles) await write(`config/types/${file.type}.yaml`, file.text);
  for (const [path, content] of Object.entries(files)) await write(path, content);

  return {
    dir,
    database,
    env,
    queue,
    write,
    startWorker,
    cli: (args, extra) => runCli(args, { cwd: dir, input: extra?.input, env: { ...env, ...extra?.env } }),
    publish: async (type, messages) => (await connected()).publish(queue(type), messages),
    waiting: async (type) => (await connected()).waiting(queue(type)),
    dead: async (type) => (await connected()).dead(queue(type)),
    sql: database.sql,
    rows: database.rows,
    async remove() {
      await Promise.all(workers.map((worker) => worker.kill()));
      await Promise.all([broker && removeQueues(), database.drop(), rm(dir, { recursive: true })]);
    },
  };
}

/** Edits the text in place, so that line numbers and the spelling of numbers stay as the test wrote them. */
function typeFile(definition: string | object, suffix: string): { type: string; queue: string; text: string } {
  const source = typeof definition === 'string' ? definition : stringify(definition, { lineWidth: 0 });
  const document = parseDocument(source);
  const type = String(document.get('type'));
  const queue = `${document.get('queue') ?? type}${suffix}`;

  const named = document.get('queue', true) as { range: [number, number] } | undefined;
  if (named) return { type, queue, text: source.slice(0, named.range[0]) + queue + source.slice(named.range[1]) };

  const indent = /^( *)\S/m.exec(source)?.[1] ?? '';
  return { type, queue, text: `${source.trimEnd()}\n${indent}queue: ${queue}\n` };
}
