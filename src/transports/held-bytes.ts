/** A consumer takes no more messages while the bodies of those that it has not settled come to this much. */
export const MOST_HELD_BYTES = 32 * 1024 * 1024;
