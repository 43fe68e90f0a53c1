import { classify } from '../postgres/error-class.js';

const MOST_TRIES = 5;

/**
 * Runs an operator's transaction again if Postgres ends it for a deadlock. It locks messages by their age, where workers
 * and recycling lock them by their keys.
 */
export async function pastDeadlocks<Result>(transact: () => Promise<Result>): Promise<Result> {
  for (let tries = 1; ; tries++) {
    try {
      return await transact();
    } catch (error) {
      if (classify(error) !== 'contention' || tries === MOST_TRIES) throw error;
    }
  }
}
