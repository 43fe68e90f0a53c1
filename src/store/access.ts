import type { Config } from '../definition/config.js';
import type { Database } from '../postgres/database.js';

/** What an operator's search or change needs. The definitions are loaded only to decode a body. */
export interface StoreAccess {
  config(): Promise<Config>;
  database(): Promise<Database>;
  /** For the audit log. With none, it is the user who runs this process. */
  readonly caller?: { readonly name: string };
}
