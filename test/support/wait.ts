import { setTimeout as sleep } from 'node:timers/promises';

const POLL_MS = 25;

/**
 * Waits until `holds` gives something truthy, and returns it. An error from `holds` ends the wait.
 * `what` finishes the sentence "Timed out waiting until …"; as a function it can describe the last state seen.
 */
export async function until<T>(
  what: string | (() => string),
  holds: () => T | Promise<T>,
  ms = 60_000,
): Promise<NonNullable<T>> {
  const deadline = performance.now() + ms;

  for (;;) {
    const result = await holds();
    if (result) return result;

    if (performance.now() > deadline) {
      throw new Error(`Timed out after ${ms} ms waiting until ${typeof what === 'string' ? what : what()}`);
    }
    await sleep(POLL_MS);
  }
}
