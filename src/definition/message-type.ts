import type { Formula } from '../formula/formula.js';
import type { RetryPolicy } from '../util/retry.js';
import type { Loading } from './check.js';
import type { Webhook } from './schema/webhook-schema.js';
import type { SourceDefinition } from './source-definition.js';
import type { Location, Named, Step } from './step.js';

export type CommitLevel = 'step' | 'row' | 'message';

export interface Binding {
  readonly exchange: string;
  readonly routingKey: string;
  /** What the exchange is made as, if it is missing. */
  readonly exchangeType?: 'topic' | 'direct' | 'fanout' | 'headers' | undefined;
}

/** What tells one tenant's rows from another's. */
export interface Tenancy {
  /** `prefix` is the fixed start of `text`, and `parts` are all its fixed parts and placeholders. */
  readonly schema: { readonly text: string; readonly prefix: string; readonly parts: readonly Formula[] } | undefined;
  readonly settings: readonly Named[];
}

/** What a type inherits from rowgate.yaml unless it says otherwise. */
export interface TypeDefaults {
  readonly commit: CommitLevel;
  readonly retry: RetryPolicy;
  readonly statementTimeoutMs: number;
  /** False keeps only the error entry of a rejected row. */
  readonly rejectedRows: boolean;
}

/** A checked, compiled and immutable definition of a message type. */
export interface MessageType extends TypeDefaults, Loading {
  readonly name: string;
  readonly description: string | undefined;
  readonly location: Location;
  readonly queue: string;
  readonly bind: readonly Binding[];
  readonly webhook?: Webhook | undefined;
  readonly accept: Formula<boolean | null> | undefined;
  readonly id: Formula | undefined;
  readonly key: Formula | undefined;
  readonly tenancy?: Tenancy | undefined;
  readonly track: readonly Named[];
  /** How long the body of a success is kept. */
  readonly keepBodyMs: number;
  /** Infinity for `forever`. */
  readonly retentionMs: number;
  /** The most backward jumps that a row may take; undefined where the type allows none. */
  readonly maxLoops: number | undefined;
  /** The most transactions that one worker runs at once. */
  readonly concurrency: number | undefined;
  readonly timezone: string;
  readonly source: SourceDefinition;
  /** By slot. Each formula's `reads` includes what it reads through other variables. */
  readonly variables: readonly Named[];
  readonly steps: readonly Step[];
  /** Every step, nested ones too, by slot. */
  readonly allSteps: readonly Step[];
}
