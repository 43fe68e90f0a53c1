import { readToken, type Token } from '../../../formula/tokens.js';

/** The tokens of a formula, or of a template's placeholders, up to the first that cannot be read. */
export function tokensOf(text: string, isTemplate: boolean): { tokens: Token[]; endsInFormula: boolean } {
  const tokens: Token[] = [];
  let from = isTemplate ? afterBrace(text, 0) : 0;

  try {
    while (from >= 0) {
      const token = readToken(text, from);
      if (token.kind === 'end') return { tokens, endsInFormula: true };

      tokens.push(token);
      from = isTemplate && isSymbol(token, '}') ? afterBrace(text, token.end) : token.end;
    }
  } catch {
    // The analysis says what is wrong there.
  }
  return { tokens, endsInFormula: false };
}

function afterBrace(template: string, from: number): number {
  const braces = /\{\{?/g;
  braces.lastIndex = from;
  for (const { 0: brace, index } of template.matchAll(braces)) if (brace === '{') return index + 1;
  return -1;
}

export function isSymbol(token: Token | undefined, symbol: string): boolean {
  return token?.kind === 'symbol' && token.text === symbol;
}

/** The name of the innermost call that is still open after these tokens. */
export function openCall(tokens: readonly Token[]): Token | undefined {
  const open: (Token | undefined)[] = [];

  for (const [index, token] of tokens.entries()) {
    if (isSymbol(token, '(')) open.push(tokens[index - 1]);
    if (isSymbol(token, ')')) open.pop();
  }
  return open.findLast((name) => name?.kind === 'word');
}

/** The names before the dot that these tokens end in, such as `$order` and `customer` in `$order.customer.`. */
export function namesBeforeDot(tokens: readonly Token[]): Token[] {
  if (!isSymbol(tokens.at(-1), '.')) return [];

  // An element of a list has the members that the list has.
  const end = isSymbol(tokens.at(-2), ']') ? tokens.findLastIndex((token) => isSymbol(token, '[')) : -1;
  const before = tokens.slice(0, end);
  return [...namesBeforeDot(before.slice(0, -1)), ...before.slice(-1)];
}
