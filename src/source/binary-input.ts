// biome-ignore-all lint/suspicious/noControlCharactersInRegex: these patterns are matched against bytes
import type { SourceFormat } from '../definition/source-definition.js';
import { UnreadableSource } from './source-row.js';

const INSPECTED_BYTES = 1024;

const SAVE_AS_CSV = 'Save the sheet as CSV';
const USE_TEXT = 'Rowgate reads JSON, JSON Lines, CSV and XML, and other formats with source.decode';
const USE_GZIP = 'Unpack it first, or compress it with gzip';

/** What senders mistake for a readable format, by how it starts. */
const SIGNATURES: readonly (readonly [start: RegExp, description: string])[] = [
  [
    /^PK\x03\x04.*(?:\[Content_Types\]|_rels\/|docProps\/|xl\/)/s,
    `an Office file, such as an Excel spreadsheet (.xlsx). ${SAVE_AS_CSV}`,
  ],
  [/^PK\x03\x04.*opendocument\.spreadsheet/s, `an OpenDocument spreadsheet (.ods). ${SAVE_AS_CSV}`],
  [/^\xd0\xcf\x11\xe0/, `an Office file, such as an Excel spreadsheet (.xls). ${SAVE_AS_CSV}`],
  [/^PK\x03\x04/, `a ZIP archive. ${USE_GZIP}`],
  [/^(?:\x28\xb5\x2f\xfd|BZh\d1AY|\xfd7zXZ|\x04\x22\x4d\x18)/, `compressed with zstd, bzip2, xz or LZ4. ${USE_GZIP}`],
  [/^\x78[\x01\x9c\xda]/, 'compressed with deflate. Send it with that content encoding, or compress it with gzip'],
  [/^\x1f\x8b/, 'compressed with gzip. Unpack it first'],
  [/^%PDF-/, `a PDF document. ${USE_TEXT}`],
  [/^PAR1\x15/, `a Parquet file. ${USE_TEXT}`],
  [/^Obj\x01/, `an Avro file. ${USE_TEXT}`],
  [/^(?:\xff\xfe\0\0|\0\0\xfe\xff)/, 'UTF-32 text. Save it as UTF-8'],
];

const UTF16_BYTE_ORDER_MARK = /^(?:\xff\xfe|\xfe\xff)/;
const UTF16_TEXT = /^(?:[\t-~]\0){3}|^(?:\0[\t-~]){3}/;
const START_OF_DOCUMENT = /^(?:\xef\xbb\xbf)?\s*[[{<]/;
/** Not the control characters that separate cells or end a file. */
const CONTROL_CHARACTER = /[\0\x02-\x08\x0e-\x19]/;
const NOT_ASCII_AT_START = /^(?!\xef\xbb\xbf)[\x80-\xff]/;

/**
 * The error to give for input that could not be read. If the input is no text at all, the reader's own complaint, about
 * an encoding or a header, would send the user the wrong way.
 */
export function explainBinary(error: unknown, subject: string, bytes: Buffer, format: SourceFormat): unknown {
  const description = error instanceof UnreadableSource && describeBinary(bytes, format);
  return description ? new UnreadableSource(`${subject} is ${description}`) : error;
}

export function describeBinary(bytes: Buffer, format: SourceFormat): string | undefined {
  const start = bytes.toString('latin1', 0, INSPECTED_BYTES);
  const known = SIGNATURES.find(([signature]) => signature.test(start));
  if (known) return known[1];
  if (UTF16_BYTE_ORDER_MARK.test(start) || UTF16_TEXT.test(start) || START_OF_DOCUMENT.test(start)) return undefined;

  const isBinary = CONTROL_CHARACTER.test(start) || (format !== 'csv' && NOT_ASCII_AT_START.test(start));
  return isBinary ? `binary data, such as Protobuf, Avro or MessagePack, and not text. ${USE_TEXT}` : undefined;
}
