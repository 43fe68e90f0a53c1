import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { startDaemon } from './launch/daemon.js';
import { freePort, LOOPBACK } from './ports.js';
import { until } from './wait.js';

/** The built command line: `npm run build` comes first. */
export const CLI_PATH = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** A variable that is undefined is left out. */
export type Environment = Record<string, string | undefined>;

export interface Launch {
  readonly cwd: string;
  readonly env?: Environment;
  /** Options for Node itself. */
  readonly nodeArgs?: readonly string[];
  /** The command line of another build. */
  readonly cliPath?: string;
}

export interface CliResult {
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export interface RunningWorker {
  readonly pid: number;
  /** Where it serves HTTP, with no slash at the end. */
  readonly url: string;
  /** The end of its log. */
  readonly output: string;
  /** Its exit code or the signal that ended it; undefined while it runs. */
  readonly exit: number | string | undefined;
  readonly exited: Promise<number | string>;
  isReady(): Promise<boolean>;
  untilReady(): Promise<void>;
  /** SIGTERM. Resolves to the exit code. */
  stop(): Promise<number | string>;
  kill(): Promise<number | string>;
}

const SETTING = /^(ROWGATE_|OTEL_|(DATABASE_URL|BROKER_URL|HOST|PORT|LOG_LEVEL)(_FILE)?$)/;
const HANG_MS = 150_000;
/** A test's process ends too soon to gain from optimised code, and making that is a quarter of a worker's start. */
const UNDER_TEST = process.env.VITEST ? ['--liftoff-only', '--no-opt'] : [];

/** Runs a command to its end. An exit code other than 0 is a result, not an error. */
export function runCli(args: readonly string[], launch: Launch & { input?: string | Buffer }): Promise<CliResult> {
  const options = { cwd: launch.cwd, env: environment(launch.env), maxBuffer: Infinity, timeout: HANG_MS };

  return new Promise((resolve) => {
    const child = execFile(process.execPath, nodeArguments(args, launch), options, (_error, stdout, stderr) =>
      resolve({ code: child.exitCode, stdout, stderr }),
    );
    // A command that refuses its arguments ends without reading its input.
    child.stdin?.on('error', () => {}).end(launch.input);
  });
}

/** Starts `worker` or `dev` on a free port, and does not wait for it to be ready. */
export async function spawnWorker(args: readonly string[], launch: Launch): Promise<RunningWorker> {
  const port = launch.env?.PORT ?? String(await freePort());
  const url = `http://${LOOPBACK}:${port}`;
  const options = { cwd: launch.cwd, env: environment({ ...launch.env, PORT: port }) };
  const daemon = await startDaemon({ file: process.execPath, args: nodeArguments(args, launch), options });

  const isReady = () =>
    fetch(`${url}/readyz`).then(
      (response) => response.text().then(() => response.ok),
      () => false,
    );

  async function untilReady(): Promise<void> {
    await until(
      () => `the worker is ready. Its log:\n${daemon.output}`,
      () => {
        if (daemon.exit !== undefined) throw new Error(`The worker ended (${daemon.exit}):\n${daemon.output}`);
        return isReady();
      },
    );
  }

  const stop = () => daemon.end('SIGTERM');
  const kill = () => daemon.end('SIGKILL');
  return Object.assign(daemon, { url, isReady, untilReady, stop, kill });
}

function nodeArguments(args: readonly string[], launch: Launch): string[] {
  return [...UNDER_TEST, ...(launch.nodeArgs ?? []), launch.cliPath ?? CLI_PATH, ...args];
}

/** A developer's own DATABASE_URL must never reach a process under test. */
export function environment(settings: Environment = {}): Environment {
  const inherited = Object.entries(process.env).filter(([name]) => !SETTING.test(name));
  return { ...Object.fromEntries(inherited), ...settings };
}
