import { isUtf8 } from 'node:buffer';
import { type Config, withWorkflowTypes } from '../../definition/config.js';
import { deliveryTypesOf } from '../../definition/delivery-types.js';
import type { MessageType } from '../../definition/message-type.js';
import { DEFAULT_SETTINGS } from '../../definition/settings.js';
import type { PublishedSecrets, SourceDefinition } from '../../definition/source-definition.js';
import { UsageError } from '../../errors/usage-error.js';
import { unpackIfPossible } from '../../source/compression.js';
import { decodeBody } from '../../source/decode-body.js';
import { formatOfContentType } from '../../source/formats.js';
import { MASK } from '../../source/hide-secrets.js';
import { hasSensitiveFields, mapSecrets, maskData } from '../../source/mask.js';
import { type DecodedBody, UnreadableSource } from '../../source/source-row.js';
import type { Envelope } from '../../store/messages/envelope.js';
import { stringifyJson, stringifyWith } from '../../values/json/json.js';
import type { Value } from '../../values/value.js';
import { queuesOf } from '../../worker/consuming/queues.js';

export interface ShownBody {
  /** Null if none is kept, or if it is withheld. */
  readonly body: string | null;
  /** `base64` where the body is not UTF-8. */
  readonly bodyEncoding: 'utf8' | 'base64';
  /**
   * `decoded`: what the type's decoder made of it, as JSON.
   * `masked`: JSON whose sensitive values read `***1`, `***2`, …; an edit keeps each value by keeping its mask.
   * `rows`: the masked rows of a body in another format. `withheld`: it cannot be read, so it cannot be masked.
   * For the read-only token, `fields`: the fields of its rows that are known to be safe, and `hidden`: none is.
   */
  readonly bodyForm: 'exact' | 'decoded' | 'masked' | 'rows' | 'withheld' | 'fields' | 'hidden' | 'none';
}

const ANY_MASK = /^\*\*\*(\d*)$/;
const CREDENTIAL = /auth|passw|secret|token|cookie|credential|api.?key/i;

export function ownTypeOf(config: Config, name: string): MessageType | undefined {
  return [...config.types, ...deliveryTypesOf(config)].find((type) => type.name === name);
}

/** What masks the messages on record under a name. One that is no type's is a queue's, or a former type's. */
export function sourcesOf(config: Config, name: string): SourceDefinition[] {
  const own = ownTypeOf(config, name);
  const queue = own ? undefined : queuesOf(config).find(({ unroutedType }) => unroutedType === name);
  const types = own ? [own] : (queue ?? withWorkflowTypes(config)).types;
  return types.map(({ source }) => source).filter(hasSensitiveFields);
}

/** What reads a body before it is shown: its own type's decoder, or else what masks it. */
export function bodySourcesOf(config: Config, name: string): SourceDefinition[] {
  const source = config.types.find((type) => type.name === name)?.source;
  return source?.decoder ? [source] : sourcesOf(config, name);
}

export function showBody(
  sources: readonly SourceDefinition[],
  bytes: Buffer | null,
  envelope: Envelope | null,
): ShownBody {
  const [source] = sources;
  if (bytes === null) return { body: null, bodyEncoding: 'utf8', bodyForm: 'none' };

  const read = source && readBody(source, bytes, envelope);
  if (!source || (!read && !hasSensitiveFields(source))) {
    const unpacked = unpackIfPossible(DEFAULT_SETTINGS.limits, bytes, envelope?.contentEncoding);
    const bodyEncoding = isUtf8(unpacked) ? 'utf8' : 'base64';
    return { body: unpacked.toString(bodyEncoding), bodyEncoding, bodyForm: 'exact' };
  }

  if (!read) return { body: null, bodyEncoding: 'utf8', bodyForm: 'withheld' };

  const isEditable = read.isJson && sources.length === 1;
  const masked = isEditable
    ? numberSecrets(source, read.value).masked
    : sources.reduce((value, each) => maskData(each, value), read.value);
  const bodyForm = !hasSensitiveFields(source) ? 'decoded' : isEditable ? 'masked' : 'rows';
  return { body: stringifyJson(masked), bodyEncoding: 'utf8', bodyForm };
}

/** Undefined if the body cannot be read. */
export function readBody(
  source: SourceDefinition,
  bytes: Buffer,
  envelope: Envelope | null,
): { value: Value; isJson: boolean } | undefined {
  const contentType = envelope?.contentType ?? undefined;
  const isJson = !!source.decoder || ((contentType && formatOfContentType(contentType)) || source.format) === 'json';

  // A JSON body whose rows are not where they should be can still be masked.
  const decoded = decode(isJson ? { ...source, root: undefined, rows: undefined } : source, bytes, envelope);
  return decoded && { value: isJson ? decoded.body : decoded.rows.map(({ data }) => data), isJson };
}

/** Each row as it was received. Undefined if the body cannot be read. */
export function readRows(source: SourceDefinition, bytes: Buffer, envelope: Envelope | null): Value[] | undefined {
  return decode(source, bytes, envelope)?.rows.map(({ data }) => data);
}

function decode(source: SourceDefinition, bytes: Buffer, envelope: Envelope | null): DecodedBody | undefined {
  try {
    return decodeBody(source, bytes, envelope?.contentType ?? undefined, envelope?.contentEncoding);
  } catch (error) {
    if (error instanceof UnreadableSource) return undefined;
    throw error;
  }
}

/** The masks are numbered, so that each value follows its own when an edit removes or reorders elements of a list. */
export function numberSecrets(source: SourceDefinition, value: Value): { masked: Value; secrets: Value[] } {
  const secrets: Value[] = [];
  return { masked: mapSecrets(source, value, (secret) => `${MASK}${secrets.push(secret)}`), secrets };
}

/** Puts back each value whose mask an edit has kept. No mask is ever stored in place of a value. */
export function restoreSecrets(source: SourceDefinition, edited: Value, secrets: readonly Value[]): Value {
  const numberOf = (value: Value) => (typeof value === 'string' ? ANY_MASK.exec(value)?.[1] : undefined);

  mapSecrets(source, edited, (value) => {
    const number = numberOf(value);
    if (number === undefined || secrets[Number(number) - 1] !== undefined) return value;
    throw new UsageError(`"${value}" is not the mask of a value in this message. Type the value itself.`);
  });

  // In any other field the value would be on show afterwards.
  const outside = mapSecrets(source, edited, (value) => (numberOf(value) === undefined ? value : null));
  stringifyWith(outside, (text) => {
    if (!numberOf(text)) return text;
    throw new UsageError(`The mask "${text}" has left its sensitive field. Move it back, or type the value itself.`);
  });

  return mapSecrets(source, edited, (value) => secrets[Number(numberOf(value)) - 1] ?? value);
}

/** Producers put credentials in headers. What is published to a connection has its path as its routing key. */
export function maskEnvelope(envelope: Envelope, published?: PublishedSecrets): Envelope {
  const isSecret = (name: string) => CREDENTIAL.test(name) || published?.headers.includes(name.toLowerCase());

  const masked = Object.entries(envelope.headers ?? {}).map(([name, value]) => [name, isSecret(name) ? MASK : value]);
  return { ...envelope, headers: Object.fromEntries(masked), ...(published?.path && { routingKey: MASK }) };
}
