/** What became of a message in Postgres, and so what its broker is to be told. */
export type Settlement =
  /** Acknowledge it. A `duplicate` was already settled and changed nothing. */
  | { readonly kind: 'succeeded' | 'duplicate' }
  /** If `stored`, it waits out its delay in Postgres: acknowledge it. */
  | { readonly kind: 'retry'; readonly delayMs: number; readonly stored?: boolean }
  /** Acknowledge it: Postgres holds it, in its key's queue. */
  | { readonly kind: 'stored' }
  /** The reason may quote the message, so it belongs in no log; `step` and `code` may be logged. */
  | { readonly kind: 'dead'; readonly reason: string; readonly step?: string; readonly code?: string }
  /** It disabled its type, or came after the one that did. It stays in its queue. */
  | { readonly kind: 'disabled' }

  /** It has not run, and keeps its place. With `waitMs` it waits for a lock, and is worth offering again by then. */
  | { readonly kind: 'postponed'; readonly waitMs?: number };

export const DUPLICATE: Settlement = { kind: 'duplicate' };
