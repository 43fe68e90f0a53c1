import { hash, randomUUID } from 'node:crypto';
import type { MessageType } from '../../definition/message-type.js';
import type { SourceDefinition } from '../../definition/source-definition.js';
import { maskedError } from '../../engine/derived-secrets.js';
import { RowJournal } from '../../engine/journal.js';
import type { RowInput } from '../../engine/row-run.js';
import { RowRun } from '../../engine/row-run.js';
import type { Formula, MessageInfo } from '../../formula/formula.js';
import { unpackBody } from '../../source/compression.js';
import { DECODED, decodeWith } from '../../source/decoder.js';
import { charsetOf } from '../../source/formats.js';
import type { SourceRow } from '../../source/source-row.js';
import { encodingOf } from '../../source/text-decoding.js';
import { envelopeText } from '../../store/messages/envelope.js';
import { keyFor, suffixed, unnamedPrefix } from '../../store/messages/record-key.js';
import type { MessageRecord } from '../../store/messages/records.js';
import type { StoredMessage } from '../../store/messages/stored.js';
import type { Tracked } from '../../store/messages/tracked.js';
import { PROVIDER_HEADER, type ReceivedMessage } from '../../transports/transport.js';
import { parseJson } from '../../values/json/json.js';
import { toText } from '../../values/text.js';
import { type Value, ValueError } from '../../values/value.js';
import { LazyBody, type MessageBody, NO_BODY } from './message-body.js';
import { ReceivedInfo } from './message-info.js';
import { trackedOf } from './tracking.js';

export type Incoming = ReceivedMessage;

/** A message of a known type, ready to run. */
export interface Job {
  readonly incoming: Incoming;
  /** The key of its record. The claim changes it if it finds the message on record under another. */
  readonly key: string;
  /** The key that it would have with no id formula, unless that would be made up. */
  readonly brokerKey: string | undefined;
  /** Where a formula gave its key, a number by which a worker with another formula can find its record. Else 0. */
  readonly origin: number;
  /** Shows, when it comes back from a retry, that it has been delivered before. */
  readonly mark: string;
  /** What `$message.id` reads. */
  readonly id: string | null;
  readonly idFrom: 'formula' | 'broker' | 'mark' | 'nowhere';
  readonly bodyHash: string;
  readonly decoded: MessageBody;
  tracked: Tracked | undefined;
  /** Why it is a dead letter at once, other than that its body cannot be read. `whyRefused` gives both. */
  readonly refusal: string | undefined;
  /** What the type's `key` gave. Jobs that share one run in order. */
  readonly orderKey?: string | undefined;
  /** Its place in the queue of that key, if it was taken from there. */
  readonly sequence?: string | undefined;
  /** Set if it was taken from Postgres and not from a broker: the version of its record then. */
  storedVersion?: number | undefined;
  /** Set once it has committed before its end: its record's version then, and the rows that it had rejected. */
  interrupted?: { readonly version: number; readonly rows: RowRun[] } | undefined;
  /** Set once the claim has changed its key. */
  hasFormerKey?: boolean;
  /** Set if it has no id, and an equal message is on record under the id from a formula that has since gone. */
  wasNamedByFormula?: boolean;
  /** Set by `awaitOtherWorkers`. */
  hasAwaitedOthers?: boolean;
  /** Set while it has a span. */
  traceHeaders?: MessageInfo['traceHeaders'];
}

const NO_ROW: SourceRow = { number: 0, fields: {}, data: null, error: undefined, line: undefined };

export function prepareJob(type: MessageType, incoming: Incoming): Job {
  const decoded = new LazyBody(type.source, incoming);
  let ownId: string | undefined;
  let orderKey: string | undefined;
  let refusal: string | undefined;
  let formula = 'id';

  try {
    if (type.id) ownId = textOf(type, type.id, incoming, decoded);
    else if (isProvidersEvent(incoming) && decoded.fault === undefined) ownId = incoming.id;

    formula = 'key';
    if (type.key) orderKey = textOf(type, type.key, incoming, decoded);
  } catch (error) {
    refusal = `The formula of "${formula}" failed: ${error instanceof ValueError ? error.message : String(error)}`;
  }

  const job = identify(incoming, ownId, decoded, refusal, orderKey && keyFor(orderKey, undefined));
  if (type.track.length > 0) {
    job.tracked = trackedOf(type, decoded.rows, new ReceivedInfo(type.name, incoming, job.id, 1, decoded));
  }
  return job;
}

/** A provider's id names an event, as an id formula does: Stripe sends one again with a body that has changed. */
function isProvidersEvent({ headers }: Incoming): boolean {
  return headers[PROVIDER_HEADER] !== undefined && headers[PROVIDER_HEADER] !== 'token';
}

/** A message that is to be a dead letter without being read. */
export function refusedJob(incoming: Incoming, reason: string): Job {
  return identify(incoming, undefined, NO_BODY, reason);
}

/** A formula of the type over the message's first row, as text. Undefined for NULL or an unreadable body. Throws `ValueError`. */
function textOf(type: MessageType, formula: Formula, incoming: Incoming, decoded: MessageBody): string | undefined {
  if (decoded.fault !== undefined) return undefined;

  const message = new ReceivedInfo(type.name, incoming, incoming.id ?? null, 1, decoded);
  const row = new RowRun({ type, facts: [] }, { source: decoded.rows[0] ?? NO_ROW, message });

  try {
    return toText(formula.evaluate(row), type.timezone) || undefined;
  } catch (error) {
    throw maskedError(row, error);
  }
}

function identify(
  incoming: Incoming,
  ownId: string | undefined,
  decoded: MessageBody,
  refusal: string | undefined,
  orderKey?: string,
): Job {
  const bodyHash = hashOf(incoming.body);
  const id = ownId ?? (incoming.id || null);
  const mark = incoming.mark?.startsWith(bodyHash) ? incoming.mark : undefined;
  const idFrom = ownId ? 'formula' : id ? 'broker' : mark ? 'mark' : 'nowhere';

  const markedKey = mark && suffixed(bodyHash, mark.slice(bodyHash.length));
  const brokerKey = incoming.id ? keyFor(incoming.id, incoming.idScope) : markedKey;
  const fingerprint = ownId || !brokerKey ? fingerprintOf(incoming, bodyHash) : '';

  return {
    incoming,
    key: ownId ? keyFor(ownId, undefined) : (brokerKey ?? unnamedPrefix(bodyHash, fingerprint) + randomUUID()),
    brokerKey,
    origin: ownId ? originOf(fingerprint) : 0,
    mark: mark ?? bodyHash,
    id,
    idFrom,
    bodyHash,
    decoded,
    tracked: undefined,
    refusal,
    orderKey,
    sequence: undefined,
    storedVersion: undefined,
  };
}

/** The same for every delivery of a message. Messages that share one cannot be told apart by any definition. */
export function fingerprintOf(incoming: Incoming, bodyHash: string): string {
  const { queue, id, idScope, name, routingKey, timestampMs } = incoming;
  // RabbitMQ sorts the headers of a message that it delivers again.
  const sorted = Object.entries(incoming.headers).sort(([one], [other]) => (one < other ? -1 : 1));
  const headers = sorted.length > 0 && envelopeText({ ...incoming, headers: Object.fromEntries(sorted) });

  const parts = [bodyHash, queue, id, idScope, name, routingKey, timestampMs, headers];
  return hash('sha256', JSON.stringify(parts)).slice(0, 13);
}

export function originOf(fingerprint: string): number {
  return Number.parseInt(fingerprint, 16);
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

  return new ReceivedInfo(type.name, incoming, incoming.id ?? null, 1, {
    get body() {
      if (body === undefined) body = jsonOrNull(type.source, incoming, onUnreadable);
      return body;
    },
  });
}

function jsonOrNull(source: SourceDefinition, incoming: Incoming, onUnreadable?: () => void): Value {
  const { body, contentType = '', contentEncoding } = incoming;

  try {
    if (source.decoder && contentType !== DECODED) {
      return decodeWith(source, source.decoder, body, incoming.contentType, contentEncoding);
    }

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

/** A message that is in a key queue stays in it, whatever the type's `key` now says. */
export function storedJob(type: MessageType, stored: StoredMessage, job = prepareJob(type, stored.incoming)): Job {
  return {
    ...job,
    key: stored.key,
    orderKey: stored.orderKey ?? job.orderKey,
    sequence: stored.sequence ?? undefined,
    storedVersion: stored.version,
  };
}

/** Why it is a dead letter without running. */
export function whyRefused({ refusal, decoded }: Job): string | undefined {
  return refusal ?? decoded.fault;
}

/** The rows that this attempt runs, or why the job cannot go on from its record. */
export function rowsToRun(type: MessageType, job: Job, record: MessageRecord | undefined): RowInput[] | string {
  const refusal = whyRefused(job);
  if (refusal !== undefined) return refusal;

  const { incoming, id, decoded, traceHeaders, key } = job;
  const message = new ReceivedInfo(type.name, incoming, id, (record?.attempts ?? 0) + 1, decoded, traceHeaders, key);
  if (!record) return decoded.rows.map((source) => ({ source, message }));

  const inputs: RowInput[] = [];
  for (const source of decoded.rows) {
    const entries = record.journal?.[source.number];
    if (entries === undefined && source.number <= record.reached) continue;

    const recorded = entries === undefined ? undefined : new RowJournal(entries);
    const misfit = recorded?.misfit(type);
    if (misfit) return `Row ${source.number} committed some work and cannot go on: ${misfit}.`;
    inputs.push({ source, message, recorded });
  }
  return inputs;
}
