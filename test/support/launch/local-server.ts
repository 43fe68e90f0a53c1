import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from '../ports.js';
import type { ServerName } from '../server-names.js';
import { untilAnswering } from './answering.js';
import { obtainBinaries } from './binaries.js';
import { type Daemon, startDaemon, whenThisProcessEnds } from './daemon.js';
import { RECIPES } from './recipes.js';

/** A server of the caller's own, in a temporary folder. It keeps its URL and its data through restarts. */
export interface LocalServer {
  readonly url: string;
  /** The process from which the server's other processes descend. It changes with each start. */
  readonly pid: number;
  readonly env: NodeJS.ProcessEnv | undefined;
  /** An orderly shutdown. */
  stop(): Promise<void>;
  /** A crash: SIGKILL, with no chance to write anything more. */
  kill(): Promise<void>;
  /** After `stop` or `kill`. Resolves once the server takes work. */
  start(): Promise<void>;
  /** Runs one of the programs that come with the server, in its environment. */
  control(program: string, args: readonly string[]): Promise<unknown>;
  /** Ends the server and deletes its data. */
  remove(): Promise<void>;
}

export interface LocalServerOptions {
  /** Postgres calls fsync and Redis keeps an append-only file. RabbitMQ is always durable. On by default. */
  readonly durable?: boolean;
  /** More arguments for its command line. */
  readonly args?: readonly string[];
  /** For RabbitMQ: a node whose cluster it joins. */
  readonly joins?: LocalServer;
  /** For Postgres: the primary, of which it starts as a streaming replica. */
  readonly follows?: LocalServer;
  /** By default, a free one. */
  readonly port?: number;
}

export async function startLocalServer(name: ServerName, options: LocalServerOptions = {}): Promise<LocalServer> {
  const binaries = await obtainBinaries(name);
  const folder = await mkdtemp(join(tmpdir(), `rowgate-${name}-`));
  // The pause lets the server's own watchdog end it first.
  const dismissWatchdog = whenThisProcessEnds('sleep 1; rm -rf "$1"', folder);

  let server: Daemon | undefined;
  let companion: Daemon | undefined;

  async function remove(): Promise<void> {
    // SIGQUIT is as quick for Postgres, and has it release its shared memory.
    await server?.end(name === 'postgres' ? 'SIGQUIT' : 'SIGKILL');
    await companion?.end('SIGKILL');
    await rm(folder, { recursive: true, force: true });
    dismissWatchdog();
  }

  function assertAlive(): void {
    if (server?.exit !== undefined) throw new Error(`${name} ended (${server.exit}) as it started:\n${server.output}`);
  }

  try {
    const { durable = true, joins, follows, port = await freePort() } = options;
    const recipe = await RECIPES[name]({ binaries, folder, port, durable, joins: joins?.env, follows: follows?.url });

    const start = async () => {
      server = await startDaemon({ ...recipe.command, args: [...recipe.command.args, ...(options.args ?? [])] });
      await untilAnswering(name, recipe.url, assertAlive);
    };

    if (recipe.companion) companion = await startDaemon(recipe.companion);
    await start();

    return {
      url: recipe.url,
      env: recipe.command.options?.env,
      get pid() {
        return (server as Daemon).pid;
      },
      stop: async () => void (await server?.end(recipe.stopSignal)),
      kill: async () => void (await server?.end('SIGKILL')),
      start,
      control: (program, args) => promisify(execFile)(join(binaries.dir, program), args, recipe.command.options),
      remove,
    };
  } catch (error) {
    await remove();
    throw error;
  }
}
