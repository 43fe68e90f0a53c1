import { within } from '../util/within.js';

/** How long to wait before trying a broker again. */
export const RETRY_MS = 500;

/** How long a goodbye may take. A broker that is not told takes back what the worker held by itself. */
const GOODBYE_MS = 3000;

/** Waits for a step of shutting down, which may fail or never finish on a broken link. */
export async function bestEffort(step: Promise<unknown> | undefined): Promise<void> {
  await within(GOODBYE_MS, Promise.resolve(step)).catch(() => {});
}

/** Lets one loop sleep until it is woken. A ring with nobody asleep ends the next sleep at once. */
export class Bell {
  private hasRung = false;
  private wake: (() => void) | undefined;

  ring(): void {
    this.hasRung = true;
    this.wake?.();
  }

  async sleep(atMostMs?: number): Promise<void> {
    if (!this.hasRung) {
      const timer = atMostMs === undefined ? undefined : setTimeout(() => this.ring(), atMostMs);
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
      clearTimeout(timer);
    }
    this.hasRung = false;
  }
}
