import { type CST, isMap, type ParsedNode } from 'yaml';
import { indented } from './write-value.js';
import { entriesOf, type YamlText } from './yaml-text.js';

/** Replaces a stretch of a text. */
export interface Splice {
  readonly from: number;
  readonly to: number;
  readonly text: string;
}

/** All the splices refer to the text as it is given. */
export function spliced(text: string, splices: readonly Splice[]): string {
  const lastFirst = splices.toSorted((a, b) => b.from - a.from || b.to - a.to);
  return lastFirst.reduce((result, { from, to, text: put }) => result.slice(0, from) + put + result.slice(to), text);
}

/** The text of one entry of a mapping or a list. In a block, that is with the comment that ends its last line. */
export interface Extent {
  readonly from: number;
  readonly to: number;
  /** Just after its colon or dash. */
  readonly afterIndicator: number;
  readonly column: number;
}

export function extentOf(yaml: YamlText, collection: ParsedNode, index: number): Extent {
  const { text } = yaml;
  const token = collection.srcToken as CST.BlockMap | CST.BlockSequence | CST.FlowCollection;
  const items = (token.items as CST.CollectionItem[]).filter(
    ({ start, sep, value }) => value ?? sep ?? start.some(isDash),
  );
  const { start, sep = [] } = items[index] as CST.CollectionItem;
  const { key, value } = entriesOf(collection)[index] as ReturnType<typeof entriesOf>[number];

  const opening = start.find((each) => isDash(each) || ['anchor', 'tag', 'explicit-key-ind'].includes(each.type));
  const indicator = start.find(isDash) ?? sep.find(({ type }) => type === 'map-value-ind');
  let from = opening?.offset ?? ((key ?? value) as ParsedNode).range[0];
  const afterIndicator = indicator ? indicator.offset + 1 : from;
  const column = from - lineStart(text, from);

  const end = Math.max(yaml.endOf(value as ParsedNode), afterIndicator);
  if (token.type === 'flow-collection') return { from, to: end, afterIndicator, column };

  // The comment lines right above a list's element are about it, and go where it goes.
  const comments = isMap(collection) ? [] : commentsAbove(text, from, column);
  const floor =
    index > 0 && comments.length > 0 ? yaml.endOf(entriesOf(collection)[index - 1]?.value as ParsedNode) : 0;
  from = comments.findLast((offset) => offset >= floor) ?? from;
  return { from, to: lineEnd(text, end), afterIndicator, column };
}

/** An entry's lines, less their common indentation. */
export function linesOf(entry: string, column: number): string[] {
  const [first = '', ...rest] = entry.split(/\r?\n/);
  return [first, ...rest.map((line) => line.replace(new RegExp(`^ {0,${column}}`), ''))];
}

/** Adds an entry to a collection that has at least one, spaced as the others are. */
export function addEntry(yaml: YamlText, collection: ParsedNode, index: number, lines: readonly string[]): Splice {
  const { text, lineBreak } = yaml;
  const count = entriesOf(collection).length;
  const beside = extentOf(yaml, collection, Math.min(index, count - 1));
  const newLine = lineBreak + ' '.repeat(beside.column);

  let separator: string;
  if (isFlow(collection)) {
    separator = beginsLine(text, beside.from) ? `,${newLine}` : ', ';
  } else {
    const gap = Math.min(Math.max(index, 1), count - 1);
    const between =
      gap > 0 ? text.slice(extentOf(yaml, collection, gap - 1).to, extentOf(yaml, collection, gap).from) : '';
    separator = /\n\s*\n/.test(between) ? lineBreak + newLine : newLine;
  }

  const entry = [lines[0], ...indented(lines.slice(1), beside.column)].join(lineBreak);
  return index < count
    ? { from: beside.from, to: beside.from, text: entry + separator }
    : { from: beside.to, to: beside.to, text: separator + entry };
}

/** Takes an entry out of a collection that has at least one more. Other entries' comments stay. */
export function removeEntry(yaml: YamlText, collection: ParsedNode, index: number): Splice {
  const { text } = yaml;
  const { from, to } = extentOf(yaml, collection, index);
  const isLast = index === entriesOf(collection).length - 1;
  const before = index > 0 ? extentOf(yaml, collection, index - 1).to : undefined;
  const after = isLast ? undefined : extentOf(yaml, collection, index + 1).from;
  const isBare = (start: number, end: number) => /^[\s,]*$/.test(text.slice(start, end));

  if (before !== undefined && isBare(before, from)) return { from: before, to, text: '' };
  if (after !== undefined && isBare(to, after)) return { from, to: after, text: '' };
  if (isFlow(collection)) return { from, to: to + (/^\s*,/.exec(text.slice(to))?.[0].length ?? 0), text: '' };
  if (!beginsLine(text, from)) return { from, to, text: '' };

  const start = lineStart(text, from);
  if (isLast) return { from: start - (text[start - 2] === '\r' ? 2 : 1), to, text: '' };
  return { from: start, to: text.indexOf('\n', to) + 1, text: '' };
}

export function isFlow(node: ParsedNode): boolean {
  return node.srcToken?.type === 'flow-collection';
}

function isDash({ type }: CST.SourceToken): boolean {
  return type === 'seq-item-ind';
}

/** Where they begin, the nearest first. */
function commentsAbove(text: string, from: number, column: number): number[] {
  const offsets: number[] = [];

  for (let start = lineStart(text, from); beginsLine(text, from) && start > 1; ) {
    start = lineStart(text, start - 1);
    if (!text.startsWith(`${' '.repeat(column)}#`, start)) break;
    offsets.push(start + column);
  }
  return offsets;
}

function beginsLine(text: string, offset: number): boolean {
  return text.slice(lineStart(text, offset), offset).trim() === '';
}

function lineStart(text: string, offset: number): number {
  const start = offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;
  return start === 0 && text.startsWith('\uFEFF') ? 1 : start;
}

function lineEnd(text: string, offset: number): number {
  const lineBreak = /\r?\n|$/g;
  lineBreak.lastIndex = offset;
  return (lineBreak.exec(text) as RegExpExecArray).index;
}
