import type { StoreAccess } from '../store/access.js';
import type { Transport } from '../transports/transport.js';

/** Who asks for an operation over HTTP. */
export interface Caller {
  /** For the audit log. */
  readonly name: string;
  readonly isReadOnly: boolean;
}

/** What operations act on. Each asks only for the parts that it needs, so the others may be down or not set up. */
export interface Installation extends StoreAccess {
  transport(): Promise<Transport>;
  readonly caller?: Caller;
}
