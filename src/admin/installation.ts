import type { Config } from '../definition/config.js';
import type { Database } from '../postgres/database.js';
import type { Transport } from '../transports/transport.js';

/** Who asks for an operation over HTTP. */
export interface Caller {
  /** For the audit log. */
  readonly name: string;
  readonly isReadOnly: boolean;
}

/** What operations act on. Each asks only for the parts that it needs, so the others may be down or not set up. */
export interface Installation {
  config(): Promise<Config>;
  database(): Promise<Database>;
  transport(): Promise<Transport>;
  /** With none, it is the user who runs this process. */
  readonly caller?: Caller;
}
