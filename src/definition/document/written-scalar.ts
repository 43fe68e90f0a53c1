import type { Scalar } from 'yaml';
import type { Location } from '../step.js';

export interface SourceFile {
  readonly text: string;
  locate(offset: number): Location;
}

const PLAIN_NUMBER = /^-?((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[-+]?\d{1,2})?$/i;
const SPACE = /[ \t\r\n]/;
const ESCAPE_LENGTHS: Readonly<Record<string, number>> = { x: 4, u: 6, U: 10 };
const ESCAPED_SPACE = /[nrt \t\r\n]/;

/** A scalar as it stands in the file, before YAML unquoted, folded or rounded it. */
export class WrittenScalar {
  private offsets: number[] | undefined;

  constructor(
    private readonly node: Scalar.Parsed,
    private readonly file: SourceFile,
  ) {}

  get text(): string {
    return this.file.text.slice(this.node.range[0], this.node.range[1]);
  }

  get isPlain(): boolean {
    return this.node.type === 'PLAIN';
  }

  /** Not `007`, `0x1F`, `+49` or `.inf`, which YAML reads as numbers too. */
  get isPlainNumber(): boolean {
    return PLAIN_NUMBER.test(this.text);
  }

  get isQuoted(): boolean {
    return this.node.type === 'QUOTE_SINGLE' || this.node.type === 'QUOTE_DOUBLE';
  }

  /** The YAML comment that ends an unquoted scalar, from its `#`. */
  get comment(): string | undefined {
    if (!this.isPlain) return undefined;

    const comment = /[ \t]*(#.*)/y;
    comment.lastIndex = this.node.range[1];
    return comment.exec(this.file.text)?.[1];
  }

  /** Where the character at `offset` of the scalar's value stands in the file. */
  locate(offset: number): Location {
    return this.file.locate(this.fileOffset(offset));
  }

  /** The same, as an offset in the file's text. */
  fileOffset(offset: number): number {
    this.offsets ??= this.align();
    return this.offsets[Math.min(offset, this.offsets.length - 1)] ?? this.node.range[0];
  }

  /** YAML adds and drops only spaces and quoting, so the other characters of the value and the file pair off in order. */
  private align(): number[] {
    const value = String(this.node.value);
    const visible = this.visibleOffsets();
    const offsets: number[] = [];
    let next = 0;
    let afterLast = visible[0] ?? this.node.range[0];

    for (let index = 0; index < value.length; index++) {
      if (SPACE.test(value.charAt(index))) {
        offsets.push(afterLast);
      } else {
        const offset = visible[next++] ?? afterLast;
        offsets.push(offset);
        afterLast = offset + 1;
      }
    }
    offsets.push(afterLast);
    return offsets;
  }

  private visibleOffsets(): number[] {
    const { text } = this;
    const { type, range } = this.node;
    const offsets: number[] = [];

    let index = this.isQuoted ? 1 : 0;
    if (!this.isQuoted && !this.isPlain) index = text.indexOf('\n') + 1;

    while (index < text.length) {
      const character = text.charAt(index);

      if (type === 'QUOTE_DOUBLE' && character === '\\') {
        const escaped = text.charAt(index + 1);
        if (!ESCAPED_SPACE.test(escaped)) offsets.push(range[0] + index);
        index += ESCAPE_LENGTHS[escaped] ?? 2;
      } else {
        if (!SPACE.test(character)) offsets.push(range[0] + index);
        index += type === 'QUOTE_SINGLE' && character === "'" ? 2 : 1;
      }
    }
    return offsets;
  }
}
