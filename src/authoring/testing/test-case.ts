import type { MessageStatus } from '../../definition/schema/test-schema.js';
import type { Location } from '../../definition/step.js';
import type { MessageOptions } from '../../origins/messages/incoming.js';
import type { ValueObject } from '../../values/value.js';
import type { GivenReply } from './services.js';

export interface GivenRows {
  readonly table: string;
  readonly rows: readonly ValueObject[];
  readonly location: Location;
}

export type EventKind = 'send' | 'run' | 'recycle' | 'check' | 'enable' | 'sql';

/** One entry under `when`. */
export interface TestEvent {
  readonly kind: EventKind;
  /** The type, queue or check; for `sql`, the text. */
  readonly subject: string;
  readonly location: Location;
  readonly body: Buffer;
  readonly file: string | undefined;
  readonly options: MessageOptions;
  readonly status: MessageStatus | readonly MessageStatus[];
  readonly type: string | undefined;
  readonly reason: string | undefined;
}

export type Expectation = { readonly rows: readonly ValueObject[]; readonly location: Location } & (
  | { readonly kind: 'table'; readonly table: string }
  | { readonly kind: 'query'; readonly sql: string }
  | { readonly kind: 'errors' | 'published' | 'calls' }
);

/** One of the user's tests, checked, with its files read. */
export interface TestCase {
  readonly name: string;
  readonly location: Location;
  readonly given: readonly GivenRows[];
  readonly replies: readonly (GivenReply & { readonly connection: string })[];
  readonly events: readonly TestEvent[];
  readonly expectations: readonly Expectation[];
}

/** One way in which a test failed. */
export interface Failure {
  readonly location: Location;
  readonly message: string;
  readonly details: readonly string[];
}
