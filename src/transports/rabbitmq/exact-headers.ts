import { isUtf8 } from 'node:buffer';
import type { ChannelModel } from 'amqplib';
import { DEEPEST_FIELD } from '../header-fields.js';

const HEADER_FRAME = 2;
/** In a header frame: after the frame's type, channel and size, and the content's class, weight and size. */
const FLAGS_AT = 19;
/** For each property in its order, the size of the length before it. With none, the property is one byte. */
const LENGTH_SIZES = [1, 1, 4, 0, 0, 1, 1, 1, 1];
const HEADERS = 2;
const MESSAGE_ID = 8;

/** By type tag. A value of any other type starts with its length. */
const SIZES = { V: 0, t: 1, b: 1, B: 1, s: 2, u: 2, I: 4, i: 4, f: 4, D: 5, d: 8, l: 8, L: 8, T: 8 };

type Table = Record<string, unknown>;

/** The parts of amqplib's connection that it does not publish. They are why its version is pinned. */
interface FrameReader {
  readonly unparsed: { readonly bytes: Buffer };
  recvFrame(): false | { readonly fields?: { headers?: Table; messageId?: string } };
}

/**
 * amqplib rounds 64-bit numbers in headers, forgets which numbers were floats, and replaces the bytes of a string that
 * are not UTF-8. It has no option for that, so such headers, and such a message id, are read again from their frame.
 */
export function keepHeadersExact({ connection }: ChannelModel): void {
  const reader = connection as unknown as FrameReader;
  const { recvFrame } = reader;

  reader.recvFrame = () => {
    const { bytes } = reader.unparsed;
    const frame = recvFrame.call(reader);
    const fields = frame ? frame.fields : undefined;

    // If the frame was not whole, amqplib has read on and called this again.
    const wasWhole = bytes[0] === HEADER_FRAME && bytes.length > FLAGS_AT && bytes.length >= bytes.readUInt32BE(3) + 8;
    if (!wasWhole || !fields) return frame;

    if (fields.headers && mayBeInexact(fields.headers)) {
      fields.headers = mendTable(fields.headers, propertyIn(bytes, HEADERS), 0);
    }
    if (fields.messageId?.includes('\ufffd')) {
      const id = propertyIn(bytes, MESSAGE_ID);
      if (!isUtf8(id)) fields.messageId = `\\x${id.toString('hex')}`;
    }
    return frame;
  };
}

function mayBeInexact(headers: Table): boolean {
  for (const name in headers) {
    const field = headers[name];
    const isExact = typeof field === 'string' ? !field.includes('\ufffd') : Number.isSafeInteger(field);
    if (!isExact && typeof field !== 'boolean') return true;
  }
  return false;
}

/** The bytes of a property that the frame has. */
function propertyIn(frame: Buffer, place: number): Buffer {
  const flags = frame.readUInt16BE(FLAGS_AT);
  let start = FLAGS_AT + 2;
  let end = start;

  for (const [index, lengthSize] of LENGTH_SIZES.slice(0, place + 1).entries()) {
    if (!(flags & (0x8000 >> index))) continue;
    start = end + lengthSize;
    end = start + (lengthSize === 0 ? 1 : frame.readUIntBE(end, lengthSize));
  }
  return frame.subarray(start, end);
}

function mendTable(decoded: Table, bytes: Buffer, depth: number): Table {
  // Of two fields with one name, amqplib has kept the last.
  const encoded = new Map<string, EncodedField>();
  for (let at = 0; at < bytes.length; ) {
    const nameEnd = at + 1 + bytes.readUInt8(at);
    const field = fieldAt(bytes, nameEnd);
    encoded.set(bytes.toString('utf8', at + 1, nameEnd), field);
    at = field.end;
  }
  return Object.fromEntries([...encoded].map(([name, field]) => [name, mend(decoded[name], field, depth)]));
}

function mendArray(decoded: readonly unknown[], bytes: Buffer, depth: number): unknown[] {
  let at = 0;
  return decoded.map((element) => {
    const field = fieldAt(bytes, at);
    at = field.end;
    return mend(element, field, depth);
  });
}

interface EncodedField {
  readonly tag: string;
  readonly bytes: Buffer;
  readonly end: number;
}

function fieldAt(bytes: Buffer, at: number): EncodedField {
  const tag = String.fromCharCode(bytes.readUInt8(at));
  const size: number | undefined = SIZES[tag as keyof typeof SIZES];
  const start = at + (size === undefined ? 5 : 1);
  const end = start + (size ?? bytes.readUInt32BE(at + 1));
  return { tag, bytes: bytes.subarray(start, end), end };
}

/** Gives the field in the notation in which amqplib writes it as it came. */
function mend(decoded: unknown, { tag, bytes }: EncodedField, depth: number): unknown {
  if (depth > DEEPEST_FIELD) return decoded;

  switch (tag) {
    case 'l':
    case 'L':
      return Number.isSafeInteger(decoded) ? decoded : { '!': 'long', value: String(bytes.readBigInt64BE()) };
    case 'T':
      return { '!': 'timestamp', value: String(bytes.readBigUInt64BE()) };
    case 'f':
      return { '!': 'float', value: decoded };
    case 'd':
      return { '!': 'double', value: decoded };
    case 'S':
      return isUtf8(bytes) ? decoded : bytes;
    case 'A':
      return mendArray(decoded as unknown[], bytes, depth + 1);
    case 'F': {
      // amqplib wraps a table that has a field named "!".
      const table = decoded as Table;
      if (!Object.hasOwn(table, '!')) return mendTable(table, bytes, depth + 1);
      return { '!': 'table', value: mendTable(table.value as Table, bytes, depth + 1) };
    }
    default:
      return decoded;
  }
}
