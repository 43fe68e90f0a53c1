import { diffIndices } from 'node-diff3';

const BYTE_ORDER_MARK = /^\uFEFF/;
const LINE_END = /\r\n?|\n/g;

/** A file's text as the editor holds it: with no byte order mark, and with LF for every line end. */
export function asEdited(saved: string): string {
  return saved.replace(BYTE_ORDER_MARK, '').replace(LINE_END, '\n');
}

/**
 * The way back. The file keeps its byte order mark, and each line that was left alone keeps its own end. Any other line
 * ends as the one in its place did.
 */
export function asSaved(saved: string, edited: string): string {
  const oldEnds = saved.match(LINE_END) ?? [];
  const lines = edited.split('\n');
  const ends: (string | undefined)[] = [...oldEnds];

  if (new Set(oldEnds).size > 1) {
    for (const { buffer1, buffer2 } of diffIndices(asEdited(saved).split('\n'), lines).toReversed()) {
      const [[start, removed], [, added]] = [buffer1, buffer2];
      const newEnds = Array.from({ length: added }, (_, index) => oldEnds[start + (index < removed ? index : 0)]);
      ends.splice(start, removed, ...newEnds);
    }
  }

  const ended = lines.slice(0, -1).map((line, index) => line + (ends[index] ?? oldEnds[0] ?? '\n'));
  return [BYTE_ORDER_MARK.exec(saved)?.[0], ...ended, lines.at(-1)].join('');
}
