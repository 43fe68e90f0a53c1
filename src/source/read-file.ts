import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { TextDecoder } from 'node:util';
import type { SourceDefinition, SourceFormat } from '../definition/source-definition.js';
import { countLineBreaks } from '../values/line-breaks.js';
import { explainBinary } from './binary-input.js';
import { unpackFile } from './compression.js';
import { CsvReader } from './csv/csv-reader.js';
import { decodeFile } from './decoder.js';
import { formatOfPath } from './formats.js';
import { JsonLinesReader } from './json/json-lines-reader.js';
import { JsonReader } from './json/json-reader.js';
import {
  type EmitRow,
  type EmittedRow,
  type Findings,
  PIECE_LENGTH,
  type RowReaderClass,
  withFindings,
} from './row-reader.js';
import { noRows } from './select-rows.js';
import { checkBytes, type SourceRow, UnreadableSource } from './source-row.js';
import { decodeText, encodingOf, openDecoder } from './text-decoding.js';
import { typeRow } from './type-row.js';
import { XmlReader } from './xml-reader.js';

export interface ReadFileOptions {
  /** `totalBytes` is 0 for a pipe. */
  readonly onProgress?: ((bytesRead: number, totalBytes: number) => void) | undefined;
}

interface Piece {
  readonly bytesRead: number;
  readonly needsFindings: boolean;
  /** On the last piece. */
  readonly findings?: Findings;
}

const HEADER_ALLOWANCE = 4 * PIECE_LENGTH;

const READERS: Record<SourceFormat, RowReaderClass> = {
  json: JsonReader,
  jsonl: JsonLinesReader,
  csv: CsvReader,
  xml: XmlReader,
};

/** Streams a file's typed rows, in lists that are never empty. Throws `UnreadableSource`, perhaps after some rows. */
export async function* readFile(
  source: SourceDefinition,
  path: string,
  { onProgress }: ReadFileOptions = {},
): AsyncIterable<SourceRow[]> {
  const received: EmittedRow[] = [];
  let findings: Findings | undefined;
  let number = 0;

  try {
    const file = await stat(path);
    if (source.decoder) return yield* decodeFile(source, source.decoder, path);

    const emit: EmitRow = (data, line, group = 0) => received.push({ data, line, group });

    for await (const piece of readPieces(source, path, emit)) {
      if (piece.needsFindings) findings ??= piece.findings ?? (await preScanFindings(source, path, file.isFile()));

      const rows = received.splice(0).map(({ data, line, group }) => {
        return typeRow(source, findings ? withFindings(source, data, group, findings) : data, ++number, line);
      });
      onProgress?.(piece.bytesRead, file.size);
      if (rows.length > 0) yield rows;
    }
  } catch (error) {
    if (!(error instanceof Error && 'syscall' in error)) throw error;
    throw new UnreadableSource(`The file cannot be read: ${error.message}`, { cause: error });
  }
}

/** A second pass costs time; holding the rows back until the end would cost memory. */
async function preScanFindings(source: SourceDefinition, path: string, canReadTwice: boolean): Promise<Findings> {
  if (!canReadTwice) {
    throw new UnreadableSource(
      'These rows depend on the rest of the input (for "from: /PATH", or for want of source.csv.decimal or a ' +
        "date's format), and a pipe cannot be read twice. Save it as a file",
    );
  }

  let findings: Findings | undefined;
  for await (const piece of readPieces(source, path, () => {})) findings = piece.findings;
  return findings ?? {};
}

async function* readPieces(source: SourceDefinition, path: string, emit: EmitRow): AsyncIterable<Piece> {
  let unpackedBytes = 0;
  let bytesAtLastRow = 0;
  let line = 1;
  let lineAtLastRow = 1;
  let isBlank = true;
  let start: Buffer | undefined;
  let decoder: TextDecoder | undefined;

  const format = formatOfPath(path) ?? source.format;
  const reader = new READERS[format](source, (data, rowLine, group) => {
    bytesAtLastRow = unpackedBytes;
    lineAtLastRow = rowLine ?? line;
    emit(data, rowLine, group);
  });
  const file = createReadStream(path, { highWaterMark: PIECE_LENGTH });

  try {
    for await (const bytes of unpackFile(file)) {
      start ??= bytes;
      decoder ??= openDecoder(encodingOf(start, format, source.encoding));

      const text = decodeText(decoder, bytes, line, true);
      unpackedBytes += bytes.length;
      isBlank &&= !/\S/.test(text);
      reader.write(text);
      line += countLineBreaks(text);

      // A quote left open, or a missing source.rows, would otherwise draw the whole file into memory.
      // The CSV reader holds its first piece back to find the header, hence the allowance.
      const rowBytes = unpackedBytes - bytesAtLastRow - HEADER_ALLOWANCE;
      checkBytes(source.limits, rowBytes, `A single row, from line ${lineAtLastRow} on,`);
      yield { bytesRead: file.bytesRead, needsFindings: reader.needsFindings };
    }

    if (decoder) decodeText(decoder, undefined, line, false);
    if (isBlank) {
      noRows(source, 'The file is empty');
      return;
    }

    const findings = reader.end();
    yield { bytesRead: file.bytesRead, needsFindings: reader.needsFindings, findings };
  } catch (error) {
    throw start && bytesAtLastRow === 0 ? explainBinary(error, 'The file', start, format) : error;
  }
}
