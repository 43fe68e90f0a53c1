import type { StaticCheck } from './check.js';
import type { NamedConnection } from './connection-definition.js';
import type { Problem } from './definition-error.js';
import type { Extensions } from './extensions.js';
import type { CommitLevel, MessageType } from './message-type.js';
import type { NotifyRule } from './notify.js';
import type { Limits } from './source-definition.js';
import type { RetryPolicy } from './step.js';
import type { Workflow } from './workflow/workflow.js';

/** What a type inherits from rowgate.yaml unless it says otherwise. */
export interface TypeDefaults {
  readonly commit: CommitLevel;
  readonly retry: RetryPolicy;
  readonly statementTimeoutMs: number;
  readonly rejectedRows: boolean;
}

/** rowgate.yaml, with every default filled in. */
export interface Settings {
  readonly timezone: string;
  /** Infinity for `forever`. */
  readonly retentionMs: number;
  readonly limits: Limits;
  /** Only the queues that the file names. */
  readonly queues: ReadonlyMap<string, { readonly unaccepted: 'dead' | 'ignore' }>;
  /** While a config loads, one whose problem has been reported is undefined. */
  readonly connections: ReadonlyMap<string, NamedConnection | undefined>;
  /** What `SECRET` may read, by the name of its variable. */
  readonly secrets: ReadonlyMap<string, string>;
  readonly notify: readonly NotifyRule[];
  readonly consoleUrl: string | undefined;
  readonly defaults: TypeDefaults;
}

/** A config folder, checked and compiled. */
export interface Config {
  readonly dir: string;
  /** In the order of their files' names. */
  readonly types: readonly MessageType[];
  readonly checks: readonly StaticCheck[];
  readonly workflows: readonly Workflow[];
  readonly settings: Settings;
  readonly extensions: Extensions;
  readonly schemaSql: string | undefined;
  /** What `validate` points out in the files' text. */
  readonly warnings: readonly Problem[];
}
