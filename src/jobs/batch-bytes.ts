/** A batch ends where its bodies reach this size. It holds at least one, however large. */
export const BATCH_BYTES = 16 * 1024 * 1024;
