import { toNumber } from '../values/convert.js';
import { readToken, type Token } from './tokens.js';
import { atLoad, FormulaError, type Node, type Operator } from './tree.js';

const MAX_NESTING = 100;

/** Loosest first. `NOT` binds between `AND` and the comparisons. */
const LEVELS = [['OR'], ['AND'], ['=', '<>', '!=', '<', '<=', '>', '>='], ['&', '||'], ['+', '-'], ['*', '/']];
const NOT_LEVEL = 2;

const ORDERINGS = ['<', '<=', '>', '>='];

const SYNONYMS: Readonly<Record<string, Operator>> = { '!=': '<>', '||': '&' };

const ADVICE = new Map([
  ['=', 'Equality is a single "=".'],
  ['&', 'Conditions are joined with AND.'],
  ['IS', 'Write ISNULL(value).'],
  ['IN', 'Write IN(value, a, b).'],
  ['NOT', 'Put NOT first, as in NOT IN(value, a, b).'],
  ['LIKE', 'Write REGEX_MATCH(text, pattern).'],
  ['BETWEEN', 'Write value >= low AND value <= high.'],
  ['WHEN', 'Write IF(condition, then, else), or SWITCH(value, match, result, …).'],
]);

export function parse(source: string): Node {
  const parser = new Parser(source, 0);
  if (parser.isAt('=')) throw new FormulaError('A formula starts without "=".', parser.token.offset);

  const tree = parser.expression();
  if (parser.token.kind !== 'end') throw parser.expected('an operator or the end of the formula');
  return tree;
}

/** The formula that starts at `from` and ends at a `}`, and the offset after that. */
export function parsePlaceholder(source: string, from: number): { tree: Node; end: number } {
  const parser = new Parser(source, from);
  const tree = parser.expression();
  if (!parser.isAt('}')) throw parser.expected('"}"');
  return { tree, end: parser.token.end };
}

class Parser {
  token: Token;
  private nesting = 0;

  constructor(
    private readonly source: string,
    from: number,
  ) {
    this.token = readToken(source, from);
  }

  expression(): Node {
    return this.nested(() => this.binary(0));
  }

  isAt(spelling: string): boolean {
    return spellingOf(this.token) === spelling;
  }

  expected(what: string): FormulaError {
    const { kind, offset, end } = this.token;
    const found = kind === 'end' ? 'the formula ends' : `found "${this.source.slice(offset, end)}"`;
    const advice = ADVICE.get(spellingOf(this.token));
    return new FormulaError(`Expected ${what}, but ${found}.${advice ? ` ${advice}` : ''}`, offset);
  }

  private binary(level: number): Node {
    const operators = LEVELS[level];
    if (!operators) return this.unary();
    if (level === NOT_LEVEL && this.isAt('NOT')) {
      const { offset } = this.advance();
      return { kind: 'call', name: 'NOT', args: [this.nested(() => this.binary(level))], offset };
    }

    let left = this.binary(level + 1);
    while (operators.includes(spellingOf(this.token))) {
      const { kind, text, offset } = this.advance();
      const right = this.binary(level + 1);
      if (ORDERINGS.includes(text) && ORDERINGS.includes(spellingOf(this.token))) {
        throw new FormulaError('Comparisons do not chain. Write a < b AND b < c.', this.token.offset);
      }

      left =
        kind === 'word'
          ? { kind: 'call', name: text, args: [left, right], offset }
          : { kind: 'binary', operator: SYNONYMS[text] ?? (text as Operator), left, right, offset };
    }
    return left;
  }

  private unary(): Node {
    if (this.isAt('-')) {
      const { offset } = this.advance();
      return { kind: 'negate', operand: this.nested(() => this.unary()), offset };
    }

    let node = this.primary();
    while (this.isAt('.') || this.isAt('[')) node = this.advance().text === '.' ? this.member(node) : this.index(node);
    return node;
  }

  private member(object: Node): Node {
    if (this.token.kind !== 'word' && this.token.kind !== 'quoted') throw this.expected('a name after "."');

    const { text: name, offset } = this.advance();
    return { kind: 'member', object, name, offset };
  }

  private index(object: Node): Node {
    const index = this.expression();
    this.take(']');

    const { offset } = index;
    if (index.kind !== 'literal' || typeof index.value !== 'string') return { kind: 'index', object, index, offset };
    return { kind: 'member', object, name: index.value, offset };
  }

  private primary(): Node {
    const { kind, text, offset } = this.token;
    if (kind === 'end' || (kind === 'symbol' && text !== '(')) throw this.expected('a value');
    this.advance();

    switch (kind) {
      case 'number':
        return numberLiteral(text, offset);
      case 'text':
        return { kind: 'literal', value: text, offset };
      case 'word':
        return this.word(text, offset);
      case 'quoted':
        return { kind: 'name', name: text, offset };
      case 'symbol': {
        const inner = this.expression();
        this.take(')');
        return inner;
      }
      default:
        return { kind, name: text, offset };
    }
  }

  private word(name: string, offset: number): Node {
    if (this.isAt('(')) return { kind: 'call', name, args: this.arguments(), offset };

    const keyword = name.toUpperCase();
    if (keyword === 'NULL') return { kind: 'literal', value: null, offset };
    if (keyword === 'TRUE' || keyword === 'FALSE') return { kind: 'literal', value: keyword === 'TRUE', offset };
    return { kind: 'name', name, offset };
  }

  private arguments(): Node[] {
    this.take('(');
    const args: Node[] = [];
    while (!this.isAt(')')) {
      if (args.length > 0) this.take(',', '"," or ")"');
      args.push(this.expression());
    }
    this.advance();
    return args;
  }

  private nested(parseInner: () => Node): Node {
    if (++this.nesting > MAX_NESTING) {
      throw new FormulaError(`The formula is nested more than ${MAX_NESTING} deep.`, this.token.offset);
    }
    const inner = parseInner();
    this.nesting--;
    return inner;
  }

  private take(symbol: string, description = `"${symbol}"`): void {
    if (!this.isAt(symbol)) throw this.expected(description);
    this.advance();
  }

  private advance(): Token {
    const { token } = this;
    this.token = readToken(this.source, token.end);
    return token;
  }
}

function numberLiteral(text: string, offset: number): Node {
  if (/^0\d/.test(text)) {
    throw new FormulaError(`As a number, ${text} loses its leading zeros. For the text, write '${text}'.`, offset);
  }
  return { kind: 'literal', value: atLoad(offset, () => toNumber(text)), offset };
}

/** A symbol, or a word in capitals. A text or a quoted name is never an operator. */
function spellingOf({ kind, text }: Token): string {
  return kind === 'symbol' || kind === 'word' ? text.toUpperCase() : '';
}

/** The literal texts and the `{FORMULA}` placeholders of a template, in order. */
export function splitTemplate(template: string): Node[] {
  const piece = /\{\{|\}\}|[{}]|[^{}]+/y;
  const parts: Node[] = [];

  for (let match = piece.exec(template); match; match = piece.exec(template)) {
    const [text] = match;
    const offset = match.index;
    if (text === '}') throw new FormulaError('This "}" closes nothing. Write "}}" for a brace.', offset);

    if (text === '{') {
      const { tree, end } = parsePlaceholder(template, offset + 1);
      parts.push(tree);
      piece.lastIndex = end;
    } else {
      parts.push({ kind: 'literal', value: text === '{{' || text === '}}' ? text.charAt(0) : text, offset });
    }
  }
  return parts;
}
