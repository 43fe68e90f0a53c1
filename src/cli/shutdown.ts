import { once } from 'node:events';
import type { Logger } from 'pino';

/** Aborts at the first SIGTERM or SIGINT. The process then has `drainMs` to end, or until another signal. */
export function shutdownSignal(log: Logger, drainMs: number): AbortSignal {
  const controller = new AbortController();
  let signalledAt = 0;

  function giveUp(): void {
    log.error('Stopped without draining. The broker will deliver the unfinished messages again');
    process.exit(1);
  }

  function onSignal(signal: string): void {
    if (controller.signal.aborted) {
      // Under npm, one Ctrl-C arrives twice: from the terminal, and passed on by npm.
      if (performance.now() - signalledAt > 1000) giveUp();
      return;
    }

    log.info({ signal }, 'Draining');
    signalledAt = performance.now();
    setTimeout(giveUp, drainMs);
    controller.abort();
  }

  process.on('SIGTERM', onSignal).on('SIGINT', onSignal);
  return controller.signal;
}

export async function whenAborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, 'abort');
}
