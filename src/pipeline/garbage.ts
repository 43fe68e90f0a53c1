// A batch's objects all live until its commit, and then all die. V8's collector for young objects takes as long as there
// are survivors, so it is several times cheaper between two batches than within one.
import { PerformanceObserver } from 'node:perf_hooks';
import { setImmediate } from 'node:timers/promises';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { TARGET_MS } from './batch-size.js';

/** Smaller batches fill the young generation too slowly to be worth a collection each. */
const LARGE_BATCH = 400;
/** Below this, the round trips of a batch would cost more than a collection within it. */
const LEAST_FITTING = 600;
const AIMED_FULLNESS = 0.9;
const SHRINKING = 0.8;

let collect: ((options: { type: 'minor' }) => void) | undefined;
/** When the last collection began. */
let collectedAt = 0;
const observer = new PerformanceObserver((list) => {
  collectedAt = list.getEntries().at(-1)?.startTime ?? collectedAt;
});

/** These hold for the whole process. */
export function tuneCollector(): void {
  // V8 would take what outlives one collection for long-lived, and make later batches in the old generation.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // It would also collect before it must, whenever the thread waits, which is just when a batch is under way.
  setFlagsFromString('--no-minor-gc-task');
}

/** Keeps the collections of young objects out of one type's batches. */
export class YoungGeneration {
  /** How many messages can run between two collections. */
  fitting = Number.POSITIVE_INFINITY;

  /** Call it once nothing refers to the rows of the last batch. */
  async collectAfterBatch(size: number, startedAt: number): Promise<void> {
    if (size < LARGE_BATCH) return;
    if (!collect) observer.observe({ type: 'gc' });

    // amqplib takes two turns to send the acknowledgements. The broker then works on them while this thread collects.
    await setImmediate();
    await setImmediate();

    const hasOverflowed = collectedAt > startedAt;
    const fitting = hasOverflowed ? size * SHRINKING : (size * AIMED_FULLNESS) / fullness();
    // A batch that takes longer mostly waits, or has far too much garbage to fit.
    const isQuick = performance.now() - startedAt < TARGET_MS;
    this.fitting = isQuick ? Math.max(Math.floor(fitting), LEAST_FITTING) : Number.POSITIVE_INFINITY;

    collect ??= globalThis.gc ?? exposedCollector();
    collect?.({ type: 'minor' });
  }
}

/** Of the young generation, from 0 to 1. */
function fullness(): number {
  const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space');
  return young ? young.space_used_size / (young.space_used_size + young.space_available_size) : 0;
}

/** Only a context that is made while the flag is on gets the function. Undefined if another thread has turned it off. */
function exposedCollector(): typeof collect {
  setFlagsFromString('--expose-gc');
  const exposed = runInNewContext('globalThis.gc');
  setFlagsFromString('--no-expose-gc');
  return exposed;
}
