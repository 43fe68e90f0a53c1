import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Script } from '../../definition/extensions.js';
import { fromStored, toStored } from '../../values/json/stored.js';
import { unlessAborted } from '../abort.js';

export interface ThreadCall {
  readonly configDir: string;
  readonly scriptName: string;
  /** The stored form of `{ params, context }`. */
  readonly input: unknown;
}

/** A script of the extensions that runs in a thread of its own, which is ended when the signal aborts. */
export function inThread(configDir: string, scriptName: string, signal: AbortSignal): Script {
  return async (params, { signal: _, ...context }) => {
    const input = toStored({ params, context: { ...context, message: { ...context.message } } });
    const workerData: ThreadCall = { configDir, scriptName, input };
    const thread = new Worker(new URL('./script-thread-main.js', import.meta.url), { workerData });

    const exited = async () => {
      await once(thread, 'exit');
      throw new Error('Its thread ended with no result.');
    };

    try {
      const [result] = await unlessAborted(signal, () => Promise.race([once(thread, 'message'), exited()]));
      return fromStored(result);
    } finally {
      await thread.terminate();
    }
  };
}
