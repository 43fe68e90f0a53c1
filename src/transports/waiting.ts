import { within } from '../util/within.js';

/** How long to wait before trying a broker again. */
export const RETRY_MS = 500;

/** How long a step of shutting down may take. A broker that is not told takes back what the worker held by itself. */
const SHUTDOWN_STEP_MS = 3000;

/** Waits for a step of shutting down, which may fail or never finish on a broken link. */
export async function bestEffort(step: Promise<unknown> | undefined): Promise<void> {
  await within(SHUTDOWN_STEP_MS, Promise.resolve(step)).catch(() => {});
}

/** Lets one loop sleep until it is woken. A `wake` with nobody asleep ends the next sleep at once. */
export class WakeSignal {
  private isPending = false;
  private resolve: (() => void) | undefined;

  wake(): void {
    this.isPending = true;
    this.resolve?.();
  }

  async sleep(atMostMs?: number): Promise<void> {
    if (!this.isPending) {
      const timer = atMostMs === undefined ? undefined : setTimeout(() => this.wake(), atMostMs);
      await new Promise<void>((resolve) => {
        this.resolve = resolve;
      });
      clearTimeout(timer);
    }
    this.isPending = false;
  }
}
