import { FormulaError } from './tree.js';

export interface Token {
  /** A `quoted` name stands in backticks, and is never a keyword. */
  readonly kind: 'number' | 'text' | 'word' | 'quoted' | 'dollar' | 'variable' | 'symbol' | 'end';
  /** Without quotes and dollar signs. */
  readonly text: string;
  readonly offset: number;
  readonly end: number;
}

const BLANK = /\s+|(?:--|\/\/)[^\r\n]*/y;
const WORD = /[\p{L}_][\p{L}\p{M}\p{N}_]*/uy;
const PLAIN_TOKENS = [
  ['number', /(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?/y],
  ['word', WORD],
  ['symbol', /<>|!=|<=|>=|\|\||[-+*/&=<>()[\].,}]/y],
] as const;

const ADVICE = new Map([
  ['%', 'A remainder is MOD(number, divisor).'],
  [';', 'Commas separate arguments.'],
  ['!', 'Write NOT.'],
  ['?', 'Write IF(condition, then, else), or COALESCE(value, fallback).'],
  ['#', 'A comment in a formula starts with -- or //.'],
]);

/** The first token at or after `from`. */
export function readToken(source: string, from: number): Token {
  let offset = from;
  for (let blank = matchAt(BLANK, source, offset); blank; blank = matchAt(BLANK, source, offset)) {
    offset += blank.length;
  }

  const first = source[offset];
  if (first === undefined) return { kind: 'end', text: '', offset, end: offset };
  if (first === "'" || first === '"') return readQuoted('text', source, offset);
  if (first === '`') return readQuoted('quoted', source, offset);
  if (first === '$') return readDollar(source, offset);

  for (const [kind, pattern] of PLAIN_TOKENS) {
    const text = matchAt(pattern, source, offset);
    if (text) return { kind, text, offset, end: offset + text.length };
  }

  const [character] = source.slice(offset, offset + 2);
  const advice = ADVICE.get(first) ?? "Text stands in straight quotes, as in 'open'.";
  throw new FormulaError(`Unexpected "${character}". ${advice}`, offset);
}

/** How a formula writes a name as a token of this kind: in quotes or backticks where it must be. */
export function spellName(name: string, kind: Token['kind'] = 'word'): string {
  if (kind === 'text') return `'${name.replaceAll("'", "''")}'`;

  const dollars = kind === 'dollar' ? '$' : kind === 'variable' ? '$$' : '';
  const isKeyword = dollars === '' && /^(and|or|not|null|true|false)$/i.test(name);
  return dollars + (matchAt(WORD, name, 0) === name && !isKeyword ? name : `\`${name.replaceAll('`', '``')}\``);
}

function readDollar(source: string, offset: number): Token {
  const kind = source[offset + 1] === '$' ? 'variable' : 'dollar';
  const start = offset + (kind === 'variable' ? 2 : 1);
  if (source[start] === '`') return { ...readQuoted(kind, source, start), offset };

  const text = matchAt(WORD, source, start);
  if (!text) throw new FormulaError('Expected a name after "$".', offset);
  return { kind, text, offset, end: start + text.length };
}

function readQuoted(kind: Token['kind'], source: string, offset: number): Token {
  const quote = source.charAt(offset);
  let close = source.indexOf(quote, offset + 1);
  while (close >= 0 && source[close + 1] === quote) close = source.indexOf(quote, close + 2);
  if (close < 0) throw new FormulaError(`The closing ${quote} is missing.`, offset);

  return { kind, text: source.slice(offset + 1, close).replaceAll(quote + quote, quote), offset, end: close + 1 };
}

function matchAt(pattern: RegExp, source: string, offset: number): string | undefined {
  pattern.lastIndex = offset;
  return pattern.exec(source)?.[0];
}
