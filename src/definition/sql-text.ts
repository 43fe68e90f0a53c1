/** A fault in a statement's text. */
export class SqlTextError extends Error {
  constructor(
    message: string,
    readonly offset: number,
  ) {
    super(message);
  }
}

interface Token {
  readonly kind: 'word' | 'quoted' | 'parameter' | 'comment' | 'symbol';
  readonly text: string;
  readonly offset: number;
}

export interface Statement {
  /**
   * With `$1`, `$2`, … for the parameters, and nothing after its last token. What a statement does is judged by its
   * words, so comments are left out.
   */
  readonly text: string;
  /** Each `:name`, declared or not. */
  readonly parameters: readonly { readonly name: string; readonly offset: number; readonly isArray: boolean }[];
  /** The offsets of the `--` comments. */
  readonly lineComments: readonly number[];
}

const PATTERNS: readonly (readonly [Token['kind'], RegExp])[] = [
  ['comment', /--[^\n\r]*/y],
  ['quoted', /e'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"/isy],
  ['quoted', /(\$(?:[\p{L}_][\p{L}\p{N}_]*)?\$).*?\1/suy],
  ['parameter', /:[\p{L}_][\p{L}\p{N}_]*/uy],
  ['word', /[\p{L}\p{N}_][\p{L}\p{N}_$]*/uy],
  ['symbol', /::|\$\d+|\$[\p{L}\p{N}_]*\$|./suy],
];

const TRANSACTION_CONTROL =
  /^(begin|start|commit|end|rollback|abort|savepoint|release|(prepare|set( local| session)?) transaction)\b/;
const SESSION_CHANGE = /^(set(?! local\b| constraints\b)|reset|discard|deallocate)\b/;

const TAKES_ARRAY = /(?:^| )(?:any|all|some) \($/;
const TYPE_NAME = String.raw`\S+(?: \. \S+| precision| varying)?(?: \([\d, ]+\))?(?: with(?:out)? time zone)?`;
const CAST_TO_ARRAY = new RegExp(String.raw`^(?:::|as) ${TYPE_NAME} (?:\[|array\b)`);

/** Checks that a text is one statement, and numbers its `:name` parameters in the order of `names`. */
export function bindStatement(sql: string, names: readonly string[]): Statement {
  const all = tokenize(sql);
  const tokens = soleStatement(all.filter((token) => token.kind !== 'comment'));
  const bound = parametersAmong(tokens, names);
  const parameters = bound.map((token) => ({
    name: token.text.slice(1),
    offset: token.offset,
    isArray: standsAsArray(tokens, tokens.indexOf(token)),
  }));

  const last = tokens.at(-1) as Token;
  const end = last.offset + last.text.length;
  const replaced = all.filter((token) => token.offset < end && (isRemark(token) || bound.includes(token)));

  let text = '';
  let copied = 0;
  for (const token of replaced) {
    text += sql.slice(copied, token.offset);
    // `limit:n` must not become the one word `limit$1`.
    if (/[\p{L}\p{N}_$]/u.test(text.slice(-1)) || token.kind === 'comment') text += ' ';
    if (token.kind === 'parameter') text += `$${names.indexOf(token.text.slice(1)) + 1}`;
    copied = token.offset + token.text.length;
  }

  return {
    text: (text + sql.slice(copied, end)).trimStart(),
    parameters,
    lineComments: all.filter((token) => token.text.startsWith('--')).map((token) => token.offset),
  };
}

/** Any comment but a hint for pg_hint_plan. */
function isRemark({ kind, text }: Token): boolean {
  return kind === 'comment' && !text.startsWith('/*+');
}

function tokenize(sql: string): Token[] {
  const tokens: Token[] = [];

  for (let offset = 0; offset < sql.length; ) {
    const token = sql.startsWith('/*', offset) ? blockComment(sql, offset) : tokenAt(sql, offset);
    offset += token.text.length;

    if (token.kind === 'symbol' && /^\$\d+$/.test(token.text)) {
      throw new SqlTextError(`Write :name in place of ${token.text}, and give the name under "params".`, token.offset);
    }
    if (token.kind === 'symbol' && /^(['"]|\$.*\$)$/.test(token.text)) {
      throw new SqlTextError(`The quote ${token.text} is never closed.`, token.offset);
    }
    if (token.text.trim() !== '') tokens.push(token);
  }
  return tokens;
}

function tokenAt(sql: string, offset: number): Token {
  for (const [kind, pattern] of PATTERNS) {
    pattern.lastIndex = offset;
    const text = pattern.exec(sql)?.[0];
    if (text !== undefined) return { kind, text, offset };
  }
  throw new SqlTextError('This cannot be read as SQL.', offset);
}

/** Postgres nests block comments. */
function blockComment(sql: string, offset: number): Token {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = offset;

  for (let depth = 0, mark = marks.exec(sql); mark; mark = marks.exec(sql)) {
    depth += mark[0] === '/*' ? 1 : -1;
    if (depth === 0) return { kind: 'comment', text: sql.slice(offset, marks.lastIndex), offset };
  }
  throw new SqlTextError('This comment is never closed.', offset);
}

function soleStatement(tokens: readonly Token[]): readonly Token[] {
  const end = tokens.findIndex((token) => token.text === ';');
  const statement = end < 0 ? tokens : tokens.slice(0, end);
  const second = tokens.slice(statement.length).find((token) => token.text !== ';');
  const [first] = statement;

  if (second) throw new SqlTextError('A step runs one statement. Give this one a step of its own.', second.offset);
  if (!first) throw new SqlTextError('There is no statement here.', 0);

  const opening = spaced(statement.slice(0, 3));
  if (TRANSACTION_CONTROL.test(opening)) {
    const message =
      'A statement cannot control the transaction. Use "commit" on the type, or "transaction" on an outcome.';
    throw new SqlTextError(message, first.offset);
  }
  if (SESSION_CHANGE.test(opening)) {
    throw new SqlTextError('This would change the connection for other messages too. Use SET LOCAL.', first.offset);
  }
  return statement;
}

/** As in `any(:ids)`, `:ids::bigint[]` or `cast(:ids as bigint[])`. */
function standsAsArray(tokens: readonly Token[], index: number): boolean {
  const before = spaced(tokens.slice(Math.max(index - 2, 0), index));
  const after = spaced(tokens.slice(index + 1, index + 16));
  return (TAKES_ARRAY.test(before) && after.startsWith(')')) || CAST_TO_ARRAY.test(after);
}

function spaced(tokens: readonly Token[]): string {
  return tokens.map((token) => token.text.toLowerCase()).join(' ');
}

/** Tells parameters from the colons of SQL itself: `scores[low:high]`, `scores[:high]`, `json_object('a':b)`. */
function parametersAmong(tokens: readonly Token[], names: readonly string[]): Token[] {
  const open: ('subscript' | 'other')[] = [];

  return tokens.filter((token, index) => {
    const before = tokens[index - 1];
    const followsValue = before !== undefined && (before.kind !== 'symbol' || /[)\]]/.test(before.text));

    if (token.text === '[') open.push(followsValue && before.text.toLowerCase() !== 'array' ? 'subscript' : 'other');
    if (token.text === '(') open.push('other');
    if (token.text === ']' || token.text === ')') open.pop();
    if (token.kind !== 'parameter') return false;

    if (open.at(-1) !== 'subscript') return before?.kind !== 'quoted' || names.includes(token.text.slice(1));
    return before?.text === '[' ? names.includes(token.text.slice(1)) : !followsValue;
  });
}
