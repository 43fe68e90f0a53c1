import type { MessageInfo } from '../../formula/formula.js';
import { headersOf } from '../../transports/header-fields.js';
import type { ReceivedMessage } from '../../transports/transport.js';
import { Timestamp } from '../../values/time/timestamp.js';
import type { Value, ValueObject } from '../../values/value.js';

/** `$message`. Its costly parts are made only when a formula reads them. */
export class ReceivedInfo implements MessageInfo {
  private knownHeaders: ValueObject | undefined;

  constructor(
    readonly type: string,
    private readonly received: ReceivedMessage,
    readonly id: string | null,
    readonly attempt: number,
    private readonly decoded: { readonly body: Value },
    readonly traceHeaders?: ValueObject,
    readonly recordKey?: string,
  ) {}

  get name(): string | null {
    return this.received.name ?? null;
  }

  get routingKey(): string | null {
    return this.received.routingKey ?? null;
  }

  get timestamp(): Value {
    const { timestampMs } = this.received;
    return timestampMs === undefined ? null : Timestamp.fromEpochMs(timestampMs);
  }

  get headers(): ValueObject {
    this.knownHeaders ??= headersOf(this.received);
    return this.knownHeaders;
  }

  get body(): Value {
    return this.decoded.body;
  }
}
