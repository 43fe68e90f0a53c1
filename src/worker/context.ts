import type { Logger } from 'pino';
import { DefinitionError } from '../definition/definition-error.js';
import { errorText, framesOf } from '../errors/error-text.js';
import { RemoteOutage } from '../plan/remote-database.js';
import type { Database } from '../postgres/database.js';
import { classify } from '../postgres/error-class.js';
import type { Meter } from '../telemetry/meter.js';
import type { Tracing } from '../telemetry/tracing.js';
import { BrokerError, type Transport } from '../transports/transport.js';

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

/** For an error from work on messages. Only the kinds of error that cannot quote a message keep their text. */
export function discreetErrorText(error: unknown): string {
  const isOwn = [DefinitionError, RemoteOutage, BrokerError].some((kind) => error instanceof kind);
  if (isOwn || ['unavailable', 'mismatch'].includes(classify(error))) {
    return errorText(error);
  }

  const { name, code } = Object(error) as NodeJS.ErrnoException;
  return ['Unexpected', name, code, framesOf(error)[0]].filter(Boolean).join(' ');
}
