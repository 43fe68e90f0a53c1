import type { Logger } from 'pino';
import type { Database } from '../postgres/database.js';
import type { Meter } from '../telemetry/meter.js';
import type { Tracing } from '../telemetry/tracing.js';
import type { Transport } from '../transports/transport.js';

/** What the parts of one worker share. */
export interface WorkerContext {
  readonly db: Database;
  readonly transport: Transport;
  readonly log: Logger;
  readonly batchSize: number;
  /** How long messages may stand still before the worker is unready. */
  readonly stallMs: number;
  /** By the name of each type, and of each queue's messages that belong to no type. */
  readonly meters: ReadonlyMap<string, Meter>;
  /** Set before the first message, if spans are wanted. */
  tracing?: Tracing | undefined;
}
