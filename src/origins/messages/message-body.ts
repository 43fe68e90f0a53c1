import type { SourceDefinition } from '../../definition/source-definition.js';
import { decodeBody } from '../../source/decode-body.js';
import { type DecodedBody, UnreadableSource } from '../../source/source-row.js';
import type { ReceivedMessage } from '../../transports/transport.js';

export interface MessageBody extends DecodedBody {
  /** Why the body cannot be read. It then has no rows. */
  readonly fault?: string | undefined;
  /** Set if it would otherwise be decoded when it is first read. */
  decodeNow?(): void;
}

export const NO_BODY: MessageBody = { body: null, rows: [] };

/** A body that is decoded when it is first read. For most, that is while Postgres records the ids of their batch. */
export class LazyBody implements MessageBody {
  private content: MessageBody | undefined;

  constructor(
    private readonly source: SourceDefinition,
    private readonly message: ReceivedMessage,
  ) {}

  get body(): MessageBody['body'] {
    return this.decodeNow().body;
  }

  get rows(): MessageBody['rows'] {
    return this.decodeNow().rows;
  }

  get fault(): string | undefined {
    return this.decodeNow().fault;
  }

  decodeNow(): MessageBody {
    try {
      const { body, contentType, contentEncoding } = this.message;
      this.content ??= decodeBody(this.source, body, contentType, contentEncoding);
    } catch (error) {
      const fault = error instanceof UnreadableSource ? error.message : `The body cannot be read: ${String(error)}`;
      this.content = { ...NO_BODY, fault };
    }
    return this.content;
  }
}
