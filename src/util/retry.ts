import { setTimeout as sleep } from 'node:timers/promises';

/** How often a message, a step, a task or Rowgate's own work is tried, and how long it waits between tries. */
export interface RetryPolicy {
  /** Tries in all, the first included. */
  readonly attempts: number;
  /** Never empty. The last delay repeats. */
  readonly delaysMs: readonly number[];
}

/** The wait after try number `tried`. */
export function delayAfter({ delaysMs }: Pick<RetryPolicy, 'delaysMs'>, tried: number): number {
  return delaysMs[Math.min(tried, delaysMs.length) - 1] ?? 0;
}

/** Throws the error of the last try, or the first that is not worth another. */
export async function retrying<Result>(
  policy: RetryPolicy,
  isWorthRetrying: (error: unknown) => boolean,
  work: () => Promise<Result>,
): Promise<Result> {
  for (let tried = 1; ; tried++) {
    try {
      return await work();
    } catch (error) {
      if (tried >= policy.attempts || !isWorthRetrying(error)) throw error;
    }
    await sleep(delayAfter(policy, tried));
  }
}
