import type { SourceDefinition, SourceFormat } from '../definition/source-definition.js';
import type { Value } from '../values/value.js';
import { CsvReader } from './csv/csv-reader.js';
import { withFindings } from './findings.js';
import { charsetOf, formatOfContentType } from './formats.js';
import { JsonLinesReader } from './json/json-lines-reader.js';
import { readJson } from './json/read-json.js';
import { checkBytes, checkRows } from './limits.js';
import { type EmitRow, PIECE_LENGTH, type RowReader } from './row-reader.js';
import { noRows, selectRows } from './select-rows.js';
import type { DecodedBody } from './source-row.js';
import { decodeText, openDecoder } from './text-decoding.js';
import { typeRow } from './type-row.js';
import { XmlReader } from './xml/xml-reader.js';

const UTF8 = openDecoder();

/** Reads a message's body into typed rows. Throws `UnreadableSource`. */
export function decodeBody(source: SourceDefinition, body: Buffer, contentType?: string): DecodedBody {
  checkBytes(source.limits, body.length, 'The body');

  const encoding = (contentType && charsetOf(contentType)) || source.encoding;
  const text = decodeText(encoding === undefined ? UTF8 : openDecoder(encoding), body, 1, false);
  if (!/\S/.test(text)) return { body: null, rows: noRows(source, 'The body is empty') };

  const format = (contentType && formatOfContentType(contentType)) || source.format;
  return format === 'json' ? decodeJson(source, text) : decodeInPieces(source, format, text);
}

function decodeJson(source: SourceDefinition, text: string): DecodedBody {
  const body = readJson(source, text, true);
  const rows = selectRows(source, body);
  checkRows(source.limits, rows.length);

  return { body, rows: rows.map((data, index) => typeRow(source, data, index + 1)) };
}

/** Piece by piece, so that a body with too many rows is refused before the rest is parsed. */
function decodeInPieces(source: SourceDefinition, format: Exclude<SourceFormat, 'json'>, text: string): DecodedBody {
  const received: Value[] = [];
  const lines: (number | undefined)[] = [];
  const reader = openReader(source, format, (data, line) => {
    checkRows(source.limits, received.push(data));
    lines.push(line);
  });

  for (let start = 0; start < text.length; start += PIECE_LENGTH) reader.write(text.slice(start, start + PIECE_LENGTH));
  const findings = reader.end();

  const rows = received.map((data, index) => {
    return typeRow(source, withFindings(source, data, findings), index + 1, lines[index]);
  });
  return { body: findings.top ?? received, rows };
}

function openReader(source: SourceDefinition, format: Exclude<SourceFormat, 'json'>, emit: EmitRow): RowReader {
  if (format === 'xml') return new XmlReader(source, emit, { keepRows: true });
  return format === 'csv' ? new CsvReader(source, emit) : new JsonLinesReader(source, emit);
}
