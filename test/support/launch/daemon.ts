import { type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';

export interface Command {
  readonly file: string;
  readonly args: readonly string[];
  readonly options?: Pick<SpawnOptions, 'cwd' | 'env' | 'uid' | 'gid'>;
}

/** A program that runs in the background, and never outlives the process that started it. */
export interface Daemon {
  readonly pid: number;
  /** The end of what it has written to standard output and standard error. */
  readonly output: string;
  /** Its exit code or the signal that ended it; undefined while it runs. */
  readonly exit: number | string | undefined;
  readonly exited: Promise<number | string>;
  /** Sends the signal, and waits until it has ended together with its children. */
  end(signal: NodeJS.Signals): Promise<number | string>;
}

const KEPT_OUTPUT = 200_000;

export async function startDaemon({ file, args, options }: Command): Promise<Daemon> {
  // In a process group of its own, so that one signal reaches whatever a start script has forked.
  const child = spawn(file, args, { ...options, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  await once(child, 'spawn');
  const pid = child.pid as number;
  const dismissWatchdog = whenThisProcessEnds('kill -s KILL -- "-$1"', String(pid));

  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      output = (output + text).slice(-KEPT_OUTPUT);
    });
  }

  // 'close' comes only when every child that inherited the pipes has ended too.
  let exit: number | string | undefined;
  const exited = once(child, 'close').then(([code, signal]) => {
    dismissWatchdog();
    exit = code ?? signal;
    return exit as number | string;
  });

  return {
    pid,
    exited,
    get output() {
      return output;
    },
    get exit() {
      return exit;
    },
    end(signal) {
      const isRunning = child.exitCode === null && child.signalCode === null;
      if (isRunning) process.kill(signal === 'SIGKILL' ? -pid : pid, signal);
      return exited;
    },
  };
}

/**
 * Runs a shell script, with `argument` as $1, when this process ends in any way. No exit handler survives SIGKILL, but a
 * shell that reads from our pipe sees it close. Returns a function that calls the script off.
 */
export function whenThisProcessEnds(script: string, argument: string): () => void {
  const watchdog = spawn('sh', ['-c', `read -r _; ${script}`, 'watchdog', argument], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  watchdog.unref();
  return () => void watchdog.kill('SIGKILL');
}
