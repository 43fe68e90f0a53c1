/** Safe to log. It has no `cause`, because a client's error can hold the command that failed, password and all. */
export class BrokerError extends Error {
  override readonly name: string = 'BrokerError';
}

/** The fault is a message's own, such as its size, and neither the broker's nor its destination's. */
export class Unpublishable extends BrokerError {
  override readonly name: string = 'Unpublishable';
}

/** One queue or exchange is missing, full or forbidden. The broker itself is well. */
export class DestinationRefused extends BrokerError {
  override readonly name: string = 'DestinationRefused';

  constructor(
    message: string,
    readonly isForbidden = false,
  ) {
    super(message);
  }
}

export function reasonOf(error: unknown): string {
  // Node reports a host that refused on each of its addresses with a code and no message.
  const { message, code } = error as NodeJS.ErrnoException;
  return message || code || String(error);
}

/** Runs an operation, and says in its failure what was being done. */
export async function attempt<T>(what: string, operation: () => Promise<T>): Promise<T> {
  try {
    return await operation();
  } catch (error) {
    throw error instanceof BrokerError ? error : new BrokerError(`Cannot ${what}: ${reasonOf(error)}`);
  }
}
