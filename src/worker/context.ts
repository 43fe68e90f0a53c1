import type { Logger } from 'pino';
import type { Settlement } from '../jobs/settlement.js';
import type { Database } from '../postgres/database.js';
import type { Transport } from '../transports/transport.js';

/** What the parts of one worker share. */
export interface WorkerContext {
  readonly db: Database;
  readonly transport: Transport;
  readonly log: Logger;
  readonly batchSize: number;
  /** Hears of each batch once it has committed. */
  onSettled(type: string, settlements: readonly Settlement[]): void;
}
