import { watch } from 'node:fs';
import { CoalescedTask } from '../util/coalesced-task.js';

/** Editors save a file in several steps. */
const QUIET_MS = 150;

/** Calls `onChange`, which must not reject, after files have changed. Returns the way to stop. */
export function watchConfig(dir: string, onChange: () => Promise<void>): () => Promise<void> {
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

  return async () => {
    watcher.close();
    clearTimeout(timer);
    await task.idle();
  };
}
