import type { SourceDefinition } from '../../definition/source-definition.js';
import type { Value } from '../../values/value.js';
import type { EmitRow, Findings, RowReader } from '../row-reader.js';
import { selectRows } from '../select-rows.js';
import { FAULT, RAW_TEXT, UnreadableSource } from '../source-row.js';
import { readJson } from './read-json.js';

/** How the lines of an indented JSON document end. */
const PART_OF_DOCUMENT = /[[{,]\s*$/;

/** A CR at the end of a piece may still be part of a CRLF. */
const LINE_BREAK = /\n|\r(?=[^\r\n])/;

/** Each line is read like a JSON body. One that cannot be read is a rejected row, and the others go on. */
export class JsonLinesReader implements RowReader {
  readonly needsFindings = false;
  private unfinished = '';
  private line = 0;
  /** The first one that the text has. JSON takes the CR of a CRLF for white space. */
  private lineBreak: string | undefined;
  private lastCharacter = '';

  constructor(
    private readonly source: SourceDefinition,
    private readonly emit: EmitRow,
  ) {}

  write(text: string): void {
    if (this.lineBreak === undefined) {
      this.unfinished += text;
      this.lineBreak = LINE_BREAK.exec(this.lastCharacter + text)?.[0];
      this.lastCharacter = text.at(-1) ?? this.lastCharacter;
      if (this.lineBreak !== undefined) this.takeLines(this.unfinished.split(this.lineBreak));
      return;
    }

    const lines = text.split(this.lineBreak);
    lines[0] = this.unfinished + lines[0];
    this.takeLines(lines);
  }

  end(): Findings {
    this.takeLines([this.unfinished, '']);
    return {};
  }

  /** The last one is unfinished. */
  private takeLines(lines: string[]): void {
    this.unfinished = lines.pop() ?? '';

    for (const lineText of lines) {
      this.line++;
      if (!/\S/.test(lineText)) continue;
      for (const data of this.rowsOf(lineText)) this.emit(data, this.line);
    }
  }

  private rowsOf(text: string): readonly Value[] {
    try {
      return selectRows(this.source, readJson(this.source, text));
    } catch (error) {
      if (!(error instanceof UnreadableSource)) throw error;

      const hint = PART_OF_DOCUMENT.test(text)
        ? '. If one value runs over several lines, the format is json, not jsonl'
        : '';
      return [{ [FAULT]: `Line ${this.line}: ${error.message}${hint}`, [RAW_TEXT]: text }];
    }
  }
}
