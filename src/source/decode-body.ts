import type { SourceDefinition, SourceFormat } from '../definition/source-definition.js';
import type { Value } from '../values/value.js';
import { explainBinary } from './binary-input.js';
import { unpackBody } from './compression.js';
import { CsvReader } from './csv/csv-reader.js';
import { DECODED, decodeWith } from './decoder.js';
import { charsetOf, formatOfContentType } from './formats.js';
import { JsonLinesReader } from './json/json-lines-reader.js';
import { readJson } from './json/read-json.js';
import { type EmitRow, type EmittedRow, PIECE_LENGTH, type RowReader, withFindings } from './row-reader.js';
import { noRows, selectRows } from './select-rows.js';
import { checkBytes, checkRows, type DecodedBody } from './source-row.js';
import { decodeWhole } from './text-decoding.js';
import { typeRow } from './type-row.js';
import { XmlReader } from './xml-reader.js';

/** Reads a message's body into typed rows. Throws `UnreadableSource`. */
export function decodeBody(
  source: SourceDefinition,
  body: Buffer,
  contentType?: string,
  contentEncoding?: string,
): DecodedBody {
  checkBytes(source.limits, body.length, 'The body');

  if (source.decoder && contentType !== DECODED) {
    return rowsOf(source, decodeWith(source, source.decoder, body, contentType, contentEncoding));
  }

  const bytes = unpackBody(source.limits, body, contentEncoding);
  const format = (contentType && formatOfContentType(contentType)) || source.format;

  try {
    const text = decodeWhole(bytes, format, (contentType && charsetOf(contentType)) || source.encoding);
    if (!/\S/.test(text)) return { body: null, rows: noRows(source, 'The body is empty') };

    return format === 'json' ? rowsOf(source, readJson(source, text, true)) : decodeInPieces(source, format, text);
  } catch (error) {
    throw explainBinary(error, 'The body', bytes, format);
  }
}

function rowsOf(source: SourceDefinition, body: Value): DecodedBody {
  const rows = selectRows(source, body);
  checkRows(source.limits, rows.length);

  return { body, rows: rows.map((data, index) => typeRow(source, data, index + 1)) };
}

/** Piece by piece, so that a body with too many rows is refused before the rest is parsed. */
function decodeInPieces(source: SourceDefinition, format: Exclude<SourceFormat, 'json'>, text: string): DecodedBody {
  const received: EmittedRow[] = [];
  const reader = openReader(source, format, (data, line, group = 0) => {
    checkRows(source.limits, received.push({ data, line, group }));
  });

  for (let start = 0; start < text.length; start += PIECE_LENGTH) reader.write(text.slice(start, start + PIECE_LENGTH));
  const findings = reader.end();

  const rows = received.map(({ data, line, group }, index) => {
    return typeRow(source, withFindings(source, data, group, findings), index + 1, line);
  });
  return { body: findings.top ?? received.map(({ data }) => data), rows };
}

function openReader(source: SourceDefinition, format: Exclude<SourceFormat, 'json'>, emit: EmitRow): RowReader {
  if (format === 'xml') return new XmlReader(source, emit, { keepRows: true });
  return format === 'csv' ? new CsvReader(source, emit) : new JsonLinesReader(source, emit);
}
