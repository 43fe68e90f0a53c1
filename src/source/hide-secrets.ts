export const MASK = '***';

/** Errors cut long values short, so this much of a secret's start is enough to know it by. */
const START_LENGTH = 12;
/** A shorter secret counts only as a word of its own: masking each "e" of a sentence would show what it is. */
const MIN_INNER_LENGTH = 4;
const WORD_CHARACTER = /[\p{L}\p{N}]/u;

/** Replaces each secret in a text, in any letter case, and also where JSON or SQL has escaped it. */
export function hideSecrets(text: string, secrets: Iterable<string>): string {
  const folded = fold(text);
  // One longer than the text, so that every hidden stretch has an end.
  const hidden = new Uint8Array(text.length + 1);

  for (const secret of secrets) {
    const plain = secret.trim();
    if (plain === '') continue;

    const spellings = [plain, JSON.stringify(plain).slice(1, -1), plain.replaceAll("'", "''")];
    for (const spelling of new Set(spellings)) markMatches(folded, fold(spelling), hidden);
  }

  let result = '';
  let shownFrom = 0;
  for (let from = hidden.indexOf(1); from !== -1; from = hidden.indexOf(1, shownFrom)) {
    result += text.slice(shownFrom, from) + MASK;
    shownFrom = hidden.indexOf(0, from);
  }
  return result + text.slice(shownFrom);
}

function markMatches(text: string, secret: string, hidden: Uint8Array): void {
  const start = secret.slice(0, START_LENGTH);

  for (let from = text.indexOf(start), to = 0; from !== -1; from = text.indexOf(start, to)) {
    to = from + start.length;
    while (to < text.length && text[to] === secret[to - from]) to++;

    const isInWord = WORD_CHARACTER.test(text.charAt(from - 1) + text.charAt(to));
    if (secret.length >= MIN_INNER_LENGTH || !isInWord) hidden.fill(1, from, to);
  }
}

/** Lower case of the same length: İ is the one letter that would grow. */
function fold(text: string): string {
  return text.replaceAll('İ', 'i').toLowerCase();
}
