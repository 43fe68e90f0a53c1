import { parse, stringify } from 'lossless-json';

const LINE = /([^\r\n]*)(\r\n|\r|\n)/gy;

/** Lays JSON out with every number as it was written. Any other text stays as it is. */
export function indented(text: string): string {
  return laidOut(text, 2);
}

/** Takes back what indenting and a text area did to an edited body, since layout means something in JSON lines and CSV. */
export function inLayoutOf(original: string, edited: string): string {
  if (indented(original) === original) return withLineEndsOf(original, edited);
  return /[\r\n]/.test(original.trim()) ? edited : laidOut(edited);
}

function laidOut(text: string, spaces?: number): string {
  try {
    const result = stringify(parse(text), null, spaces) ?? text;
    // The parser gives some keys, such as __proto__, a meaning of their own. An editor must not lose them.
    return JSON.stringify(JSON.parse(result)) === JSON.stringify(JSON.parse(text)) ? result : text;
  } catch {
    return text;
  }
}

/**
 * A text area turns every line end into LF. A line that was left alone gets its own end back. Any other gets that of
 * the line in its place or, if lines were added or removed, that of the first line.
 */
export function withLineEndsOf(original: string, edited: string): string {
  const [before, after] = [linesOf(original), linesOf(edited)];
  const unusedEnds = new Map<string, string[]>();

  for (const { text, end } of before.toReversed()) {
    const ends = unusedEnds.get(text) ?? [];
    ends.push(end);
    unusedEnds.set(text, ends);
  }

  const lines = after.map(({ text }, index) => {
    const inItsPlace = before.length === after.length ? before[index] : undefined;
    return text + (unusedEnds.get(text)?.pop() ?? (inItsPlace ?? before[0])?.end ?? '\n');
  });
  return lines.join('') + edited.slice(edited.lastIndexOf('\n') + 1);
}

/** Those that have an end. */
function linesOf(body: string): { text: string; end: string }[] {
  return [...body.matchAll(LINE)].map(([, text = '', end = '']) => ({ text, end }));
}
