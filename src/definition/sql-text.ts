import type { Node, ScanToken, SqlError } from 'libpg-query';
import { as, loadParser, type Parser } from '../postgres/sql-syntax.js';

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
  readonly kind: 'word' | 'number' | 'quoted' | 'parameter' | 'comment' | 'symbol';
  readonly text: string;
  readonly offset: number;
}

export interface ParsedSql {
  /** With `$1`, `$2`, … for the parameters, no comments but hints, and nothing after its last token. */
  readonly text: string;
  /** Each `:name`, declared or not. */
  readonly parameters: readonly { readonly name: string; readonly offset: number; readonly isArray: boolean }[];
  /** The offsets of the `--` comments. */
  readonly lineComments: readonly number[];
}

/** The keys under which a definition has SQL. */
const SQL_KEYS = ['sql', 'query', 'where'];

let loaded: Parser | undefined;

/** Must come before `bindStatement`, since Postgres's parser cannot be loaded synchronously. */
export async function loadSqlParser(): Promise<void> {
  loaded ??= await loadParser();
}

/** Whether building a definition from this data may need the parser. */
export function mayHoldSql(data: unknown): boolean {
  return [...objectsIn(data)].some((object) => SQL_KEYS.some((key) => key in object));
}

function objectsIn(data: unknown): Set<object> {
  const found = new Set<object>([[data]]);
  for (const object of found) {
    for (const value of Object.values(object)) if (typeof value === 'object' && value !== null) found.add(value);
  }
  return found;
}

/** Checks that a text is one statement, and numbers its `:name` parameters in the order of `names`. */
export function bindStatement(sql: string, names: readonly string[]): ParsedSql {
  if (!loaded) throw new Error('Call loadSqlParser before building a definition that has SQL.');

  const all = tokenize(loaded, sql);
  const tokens = soleStatement(all.filter((token) => token.kind !== 'comment'));
  const bound = new Set(parametersAmong(tokens, names));
  const numberOf = (token: Token): number => names.indexOf(token.text.slice(1)) + 1;
  const end = endOf(tokens.at(-1) as Token);

  let text = '';
  let copied = 0;
  for (const [index, token] of all.entries()) {
    if (token.offset >= end || !(isRemark(token) || bound.has(token))) continue;

    // `limit:n` must not become the one word `limit$1`.
    const before = all[index - 1];
    const touchesWord =
      before && before.kind !== 'symbol' && before.kind !== 'comment' && endOf(before) === token.offset;
    text += sql.slice(copied, token.offset);
    if (touchesWord || token.kind === 'comment') text += ' ';
    if (token.kind === 'parameter') text += `$${numberOf(token)}`;
    copied = endOf(token);
  }
  text = (text + sql.slice(copied, end)).trimStart();

  const tree = parseIfPossible(loaded, text);
  refuseControl(tree, (tokens[0] as Token).offset);
  const arrays = arrayParameters(tree);

  return {
    text,
    parameters: [...bound].map((token) => ({
      name: token.text.slice(1),
      offset: token.offset,
      isArray: arrays.has(numberOf(token)),
    })),
    lineComments: all.filter((token) => token.text.startsWith('--')).map((token) => token.offset),
  };
}

function endOf({ offset, text }: Token): number {
  return offset + text.length;
}

/** Any comment but a hint for pg_hint_plan. */
function isRemark({ kind, text }: Token): boolean {
  return kind === 'comment' && !text.startsWith('/*+');
}

function tokenize(parser: Parser, sql: string): Token[] {
  const bytes = Buffer.from(sql);
  const tokens: Token[] = [];
  let offset = 0;
  let position = 0;

  for (const scanned of scan(parser, sql)) {
    // The scanner counts bytes.
    offset += bytes.toString('utf8', position, scanned.start).length;
    position = scanned.start;

    const token = { kind: kindOf(scanned), text: scanned.text, offset };
    if (scanned.tokenName === 'PARAM') {
      throw new SqlTextError(`Write :name in place of ${token.text}, and give the name under "params".`, offset);
    }

    const before = tokens.at(-1);
    if (token.kind === 'word' && before?.text === ':' && endOf(before) === offset) {
      tokens.splice(-1, 1, { kind: 'parameter', text: `:${token.text}`, offset: before.offset });
    } else tokens.push(token);
  }
  return tokens;
}

function kindOf({ tokenName, keywordKind, text }: ScanToken): Token['kind'] {
  if (tokenName.endsWith('_COMMENT')) return 'comment';
  if (tokenName === 'SCONST' || text.endsWith("'") || text.endsWith('"')) return 'quoted';
  if (tokenName === 'ICONST' || tokenName === 'FCONST') return 'number';
  return tokenName === 'IDENT' || keywordKind !== 0 ? 'word' : 'symbol';
}

function scan(parser: Parser, sql: string): ScanToken[] {
  try {
    return parser.scanSync(sql).tokens;
  } catch (error) {
    const { message, sqlDetails } = error as SqlError;
    const offset = [...sql].slice(0, sqlDetails?.cursorPosition ?? 0).join('').length;
    const rest = sql.slice(offset);

    if (!message.startsWith('unterminated')) throw new SqlTextError(`This cannot be read as SQL: ${message}`, offset);
    if (rest.startsWith('/*')) throw new SqlTextError('This comment is never closed.', offset);

    const quote = rest.startsWith('$')
      ? rest.slice(0, rest.indexOf('$', 1) + 1)
      : [...rest].find((mark) => `'"`.includes(mark));
    throw new SqlTextError(`The quote ${quote} is never closed.`, offset);
  }
}

function soleStatement(tokens: readonly Token[]): readonly Token[] {
  const end = tokens.findIndex((token) => token.text === ';');
  const statement = end < 0 ? tokens : tokens.slice(0, end);
  const second = tokens.slice(statement.length).find((token) => token.text !== ';');

  if (second) throw new SqlTextError('A step runs one statement. Give this one a step of its own.', second.offset);
  if (statement.length === 0) throw new SqlTextError('There is no statement here.', 0);
  return statement;
}

/** The text may be only a condition. And it is for the user's own server to say what is a syntax error. */
function parseIfPossible(parser: Parser, text: string): Node | undefined {
  try {
    return parser.parseSync(text).stmts?.[0]?.stmt;
  } catch {
    return undefined;
  }
}

function refuseControl(tree: Node | undefined, offset: number): void {
  const setting = as('VariableSetStmt', tree);

  if (as('TransactionStmt', tree) || (setting?.kind === 'VAR_SET_MULTI' && setting.name?.startsWith('TRANSACTION'))) {
    const message =
      'A statement cannot control the transaction. Use "commit" on the type, or "transaction" on an outcome.';
    throw new SqlTextError(message, offset);
  }
  if ((setting && !setting.is_local) || as('DiscardStmt', tree) || as('DeallocateStmt', tree)) {
    throw new SqlTextError('This would change the connection for other messages too. Use SET LOCAL.', offset);
  }
}

/** The numbers of those that stand as in `any(:ids)`, `:ids::bigint[]` or `cast(:ids as bigint[])`. */
function arrayParameters(tree: Node | undefined): Set<number | undefined> {
  const operands = [...objectsIn(tree)].map((node) => {
    const { kind, rexpr } = as('A_Expr', node as Node) ?? {};
    const cast = as('TypeCast', node as Node);
    return kind === 'AEXPR_OP_ANY' || kind === 'AEXPR_OP_ALL' ? rexpr : cast?.typeName?.arrayBounds && cast.arg;
  });
  return new Set(operands.map((operand) => as('ParamRef', operand)?.number));
}

/** Tells parameters from the colons of SQL itself: `scores[low:high]`, `scores[:high]`, `json_object('a':b)`. */
function parametersAmong(tokens: readonly Token[], names: readonly string[]): Token[] {
  const open: ('subscript' | 'other')[] = [];

  return tokens.filter((token, index) => {
    const before = tokens[index - 1];
    const followsValue = before !== undefined && (before.kind !== 'symbol' || [')', ']'].includes(before.text));

    if (token.text === '[') open.push(followsValue && before.text.toLowerCase() !== 'array' ? 'subscript' : 'other');
    if (token.text === '(') open.push('other');
    if (token.text === ']' || token.text === ')') open.pop();
    if (token.kind !== 'parameter') return false;

    if (open.at(-1) !== 'subscript') return before?.kind !== 'quoted' || names.includes(token.text.slice(1));
    return before?.text === '[' ? names.includes(token.text.slice(1)) : !followsValue;
  });
}
