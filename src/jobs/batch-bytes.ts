/** The most that the bodies of a batch come to, unless its first alone is larger. */
export const BATCH_BYTES = 16 * 1024 * 1024;
