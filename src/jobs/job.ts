import { hash, randomUUID } from 'node:crypto';
import type { MessageType } from '../definition/message-type.js';
import type { SourceDefinition } from '../definition/source-definition.js';
import { allSecretsOf } from '../engine/derived-secrets.js';
import { RowRun } from '../engine/row-run.js';
import type { Formula, MessageInfo } from '../formula/formula.js';
import { unpackBody } from '../source/compression.js';
import { decodeBody } from '../source/decode-body.js';
import { charsetOf } from '../source/formats.js';
import { hideSecrets } from '../source/hide-secrets.js';
import { type DecodedBody, type SourceRow, UnreadableSource } from '../source/source-row.js';
import { encodingOf } from '../source/text-decoding.js';
import type { ReceivedMessage } from '../transports/transport.js';
import { parseJson } from '../values/json.js';
import { toText } from '../values/text.js';
import { type Value, ValueError } from '../values/value.js';
import { ReceivedInfo } from './message-info.js';
import { keyFor, suffixed } from './record-key.js';

export type Incoming = ReceivedMessage;

/** A message of a known type, decoded and ready to run. */
export interface Job {
  readonly incoming: Incoming;
  /** The key of its record. */
  readonly key: string;
  /** Lets a message with no id be known again when it comes back. */
  readonly mark: string;
  /** What `$message.id` reads. */
  readonly id: string | null;
  readonly idFrom: 'formula' | 'broker' | 'mark' | 'nowhere';
  readonly bodyHash: string;
  readonly decoded: DecodedBody;
  /** Why it is a dead letter at once. */
  readonly refusal: string | undefined;
  /** What the type's `key` gave. Jobs that share one run in order. */
  readonly orderKey?: string | undefined;
  /** Its place in the line of that key, if it was taken from there. */
  readonly sequence?: string | undefined;
  /** Set if it was taken from Postgres and not from a broker: the version of its record then. */
  readonly storedVersion?: number | undefined;
  /** Set while it has a span. */
  traceHeaders?: MessageInfo['traceHeaders'];
}

const NO_BODY: DecodedBody = { body: null, rows: [] };
const NO_ROW: SourceRow = { number: 0, fields: {}, data: null, error: undefined, line: undefined };

export function prepareJob(type: MessageType, incoming: Incoming): Job {
  let decoded = NO_BODY;
  let ownId: string | undefined;
  let orderKey: string | undefined;
  let refusal: string | undefined;
  let formula = 'id';

  try {
    decoded = decodeBody(type.source, incoming.body, incoming.contentType, incoming.contentEncoding);
    if (type.id) ownId = textOf(type, type.id, incoming, decoded);

    formula = 'key';
    if (type.key) orderKey = textOf(type, type.key, incoming, decoded);
  } catch (error) {
    if (error instanceof UnreadableSource) refusal = error.message;
    else if (!(error instanceof ValueError)) refusal = `The body cannot be read: ${String(error)}`;
    else refusal = `The formula of "${formula}" failed: ${error.message}`;
  }
  return identify(incoming, ownId, decoded, refusal, orderKey && keyFor(orderKey, undefined));
}

/** A message that is to be a dead letter without being read. */
export function refusedJob(incoming: Incoming, reason: string): Job {
  return identify(incoming, undefined, NO_BODY, reason);
}

/** A formula of the type over the message's first row, as text. Undefined for NULL. Throws `ValueError`. */
function textOf(
  type: MessageType,
  formula: Formula,
  incoming: Incoming,
  { body, rows }: DecodedBody,
): string | undefined {
  const message = new ReceivedInfo(type.name, incoming, incoming.id ?? null, 1, () => body);
  const row = new RowRun({ type, tables: [] }, { source: rows[0] ?? NO_ROW, message });

  try {
    return toText(formula.evaluate(row), type.timezone) || undefined;
  } catch (error) {
    throw error instanceof ValueError ? new ValueError(hideSecrets(error.message, allSecretsOf(row))) : error;
  }
}

function identify(
  incoming: Incoming,
  ownId: string | undefined,
  decoded: DecodedBody,
  refusal: string | undefined,
  orderKey?: string,
): Job {
  const bodyHash = hashOf(incoming.body);
  const id = ownId ?? (incoming.id || null);
  const idFrom = ownId ? 'formula' : id ? 'broker' : incoming.mark?.startsWith(bodyHash) ? 'mark' : 'nowhere';

  const mark = id ? bodyHash : idFrom === 'mark' ? (incoming.mark as string) : `${bodyHash}${randomUUID()}`;
  const key = id ? keyFor(id, ownId ? undefined : incoming.idScope) : suffixed(bodyHash, mark.slice(bodyHash.length));
  return {
    incoming,
    key,
    mark,
    id,
    idFrom,
    bodyHash,
    decoded,
    refusal,
    orderKey,
    sequence: undefined,
    storedVersion: undefined,
  };
}

export function hashOf(body: Buffer): string {
  return hash('sha256', body).slice(0, 32);
}

/** What `accept` reads, before any type has decoded the message. A body that is not JSON is NULL. */
export function messageInfoOf(
  type: Pick<MessageType, 'name' | 'source'>,
  incoming: Incoming,
  onUnreadable?: () => void,
): MessageInfo {
  let body: Value | undefined;

  return new ReceivedInfo(type.name, incoming, incoming.id ?? null, 1, () => {
    if (body === undefined) body = jsonOrNull(type.source, incoming, onUnreadable);
    return body;
  });
}

function jsonOrNull(source: SourceDefinition, incoming: Incoming, onUnreadable?: () => void): Value {
  const { body, contentType = '', contentEncoding } = incoming;

  try {
    const bytes = unpackBody(source.limits, body, contentEncoding);
    // Bytes that do not fit the encoding are for the accepting type to report.
    return parseJson(
      new TextDecoder(encodingOf(bytes, 'json', charsetOf(contentType) ?? source.encoding)).decode(bytes),
    );
  } catch {
    if (body.length > 0) onUnreadable?.();
    return null;
  }
}
