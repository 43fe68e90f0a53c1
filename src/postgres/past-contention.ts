import { classify } from './error-class.js';

const MOST_TRIES = 5;

/**
 * Runs a transaction again if it loses a race or a deadlock. An operator's changes are prone to the latter: they lock
 * messages by age, where workers and recycling lock them by key.
 */
export async function pastContention<Result>(transact: () => Promise<Result>): Promise<Result> {
  for (let tries = 1; ; tries++) {
    try {
      return await transact();
    } catch (error) {
      if (classify(error) !== 'contention' || tries === MOST_TRIES) throw error;
    }
  }
}
