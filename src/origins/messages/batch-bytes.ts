/**
 * A batch ends where its bodies reach this size. It holds at least one, however large. Decoded and on their way through
 * the steps, bodies can take twenty times their size.
 */
export const BATCH_BYTES = 2 * 1024 * 1024;
