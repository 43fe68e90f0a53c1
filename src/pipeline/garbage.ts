// A batch's objects all live until its commit, and then all die. V8's collector for young objects takes as long as there
// are survivors, so it is several times cheaper between two batches than within one.
import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** Smaller batches fill the young generation too slowly to be worth a collection each. */
const LARGE_BATCH = 400;

let collect: ((options: { type: 'minor' }) => void) | undefined;

/** These hold for the whole process. */
export function tuneCollector(): void {
  // V8 would take what outlives one collection for long-lived, and make later batches in the old generation.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // It would also collect before it must, whenever the thread waits, which is just when a batch is under way.
  setFlagsFromString('--no-minor-gc-task');
}

/** Call it once nothing refers to the rows of the last batch. */
export async function collectAfterBatch(size: number): Promise<void> {
  if (size < LARGE_BATCH) return;

  // amqplib takes two turns to send the acknowledgements. The broker then works on them while this thread collects.
  await setImmediate();
  await setImmediate();
  collect ??= globalThis.gc ?? exposedCollector();
  collect?.({ type: 'minor' });
}

/** Only a context that is made while the flag is on gets the function. Undefined if another thread has turned it off. */
function exposedCollector(): typeof collect {
  setFlagsFromString('--expose-gc');
  const exposed = runInNewContext('globalThis.gc');
  setFlagsFromString('--no-expose-gc');
  return exposed;
}
