import type { Disposition } from '../settling-delivery.js';
import type { ReceivedMessage } from '../transport.js';

export interface Pulled<Receipt> {
  readonly message: ReceivedMessage;
  readonly receipt: Receipt;
}

export interface Settled<Receipt> {
  readonly receipt: Receipt;
  /** `abandon` gives back a message that was never settled, which then counts as redelivered. */
  readonly disposition: Disposition | { readonly kind: 'abandon' };
}

/** One consumer's view of a queue that hands over messages only when asked. */
export interface PullQueue<Receipt> {
  /** In queue order. It may stop early, once the bodies come to `bytes`. */
  take(limit: number, bytes: number): Promise<Pulled<Receipt>[]>;
  /** After a `take` that gave nothing: resolves when another is worth trying. */
  waitForWork(): Promise<void>;
  /** Ends the present wait and every later one. */
  stopWaiting(): void;
  settle(settled: readonly Settled<Receipt>[]): Promise<void>;
  /** Gives back all that the consumer holds in one step, and lets another have the queue. */
  resign?(): Promise<void>;
  /** Called every second, with what the consumer holds. */
  upkeep?(held: readonly Receipt[]): Promise<void>;
}
