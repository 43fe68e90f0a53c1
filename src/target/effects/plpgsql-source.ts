import type { ScanToken } from 'libpg-query';
import { quoteName } from '../../postgres/quote.js';
import type { Parser } from '../../postgres/sql-syntax.js';

export interface Signature {
  readonly name: string;
  readonly parameters: readonly { readonly name: string; readonly isRow: boolean; readonly isOutput: boolean }[];
  readonly returns: 'trigger' | 'set' | 'nothing' | 'value';
}

/** A node of PL/pgSQL's parse tree, for which the parser has no types: `{ PLpgSQL_stmt_if: { cond: … } }`. */
// biome-ignore lint/suspicious/noExplicitAny: the reader checks each kind and field against its own list
export type PlNode = Record<string, any>;

export interface ParsedFunction {
  readonly tree: PlNode;
  /** Each variable that it declares, with the tokens of its type. */
  readonly variables: readonly { readonly name: string; readonly type: readonly string[] }[];
}

const RESULT_TYPES = { trigger: 'trigger', set: 'record', nothing: 'void', value: 'text' };
const NOT_A_TYPE = new Set(['alias', 'cursor', 'no', 'scroll']);
const AFTER_TYPE = new Set(['collate', 'not', 'default', ':=', '=', ';']);

/**
 * Without a catalog the parser takes an enum for a row and `orders%rowtype` for a scalar, and then refuses sound code.
 * So each variable is declared to it as `record` if the code names a field of it, and as `text` if not.
 */
export function parseFunction(parser: Parser, source: string, signature: Signature): ParsedFunction {
  const tokens = tokensOf(parser, source);
  const word = (index: number): string => tokens[index]?.text.toLowerCase() ?? ';';
  const rows = new Set(tokens.flatMap((_, index) => (word(index + 1) === '.' ? word(index) : [])));

  const bytes = Buffer.from(source);
  const variables = [];
  let body = '';
  let copied = 0;

  for (let index = 0, isDeclaring = false; index < tokens.length; index++) {
    if (word(index) === 'declare' && !['.', 'as'].includes(word(index - 1))) isDeclaring = true;
    else if (word(index) === 'begin') isDeclaring = false;
    else if (isDeclaring) {
      const name = word(index);
      const start = index + (word(index + 1) === 'constant' ? 2 : 1);
      while (!AFTER_TYPE.has(word(index))) index++;

      const type = NOT_A_TYPE.has(word(start)) ? [] : tokens.slice(start, index);
      variables.push({ name, type: type.map((token) => token.text) });
      if (type[0] && word(start) !== 'refcursor') {
        body += `${bytes.subarray(copied, type[0].start)} ${rows.has(name) ? 'record' : 'text'} `;
        copied = (type.at(-1) as ScanToken).end;
      }
      while (word(index) !== ';') index++;
    }
  }
  body += bytes.subarray(copied).toString();

  const definition = `create function ${headOf(signature)} language plpgsql as '${body.replaceAll("'", "''")}'`;
  const parsed: PlNode = parser.parsePlPgSQLSync(definition);
  return { tree: parsed.plpgsql_funcs[0].PLpgSQL_function, variables };
}

function headOf({ name, parameters, returns }: Signature): string {
  const typed = parameters.map((parameter) => ({ ...parameter, type: parameter.isRow ? 'record' : 'text' }));
  const list = typed.map(
    ({ name, type, isOutput }) => `${isOutput ? 'inout' : 'in'} ${name && quoteName(name)} ${type}`,
  );

  const outputs = typed.filter((parameter) => parameter.isOutput);
  const result = outputs.length > 1 ? 'record' : (outputs[0]?.type ?? RESULT_TYPES[returns]);
  return `${quoteName(name)}(${list.join()}) returns ${returns === 'set' ? 'setof' : ''} ${result}`;
}

/** The two sides of `target := value`. */
export function splitAssignment(parser: Parser, assignment: string): { target: string[]; value: string } {
  const tokens = tokensOf(parser, assignment);
  let depth = 0;
  const sign = tokens.findIndex(({ text }) => {
    depth += Number(text === '[') - Number(text === ']');
    return depth === 0 && (text === ':=' || text === '=');
  });

  return {
    target: tokens.slice(0, sign).map((token) => token.text),
    value: Buffer.from(assignment).subarray(tokens[sign]?.end).toString(),
  };
}

/** Their offsets count bytes. */
function tokensOf(parser: Parser, text: string): ScanToken[] {
  return parser.scanSync(text).tokens.filter((token) => !token.tokenName.endsWith('_COMMENT'));
}
