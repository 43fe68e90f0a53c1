import { watch } from 'node:fs';
import { CoalescedTask } from '../util/coalesced-task.js';

/** Editors save a file in several steps. */
const QUIET_MS = 150;

export interface ConfigWatch {
  /** Calls `onChange` now, and waits for it. */
  flush(): Promise<void>;
  stop(): Promise<void>;
}

/** Calls `onChange`, which must not reject, after files have changed. */
export function watchConfig(dir: string, onChange: () => Promise<void>): ConfigWatch {
  const task = new CoalescedTask(onChange);
  let timer: NodeJS.Timeout | undefined;

  function changed(): void {
    clearTimeout(timer);
    timer = setTimeout(() => task.request(), QUIET_MS);
  }

  const watcher = watch(dir, { recursive: true }, (_event, file) => {
    if (file === null || /\.(ya?ml|sql|[jt]s)$/.test(file)) changed();
  });
  // An editor's temporary file can vanish before the watcher has looked at it.
  watcher.on('error', changed);

  return {
    async flush() {
      clearTimeout(timer);
      task.request();
      await task.idle();
    },
    async stop() {
      watcher.close();
      clearTimeout(timer);
      await task.idle();
    },
  };
}
