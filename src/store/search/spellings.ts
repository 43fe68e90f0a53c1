const JSON_ESCAPES: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };
const XML_ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

/** JSON may stand in a string of JSON, in a cell of CSV or in an element of XML. */
const MOST_LAYERS = 3;

/** Each takes off one layer of one format's escapes. */
const UNESCAPES: readonly ((text: string) => string)[] = [
  (text) => text.replace(/""|''/g, (pair) => pair.charAt(0)),
  (text) =>
    text.replace(/\\(?:u([\da-fA-F]{4})|([bfnrt"\\/]))/g, (_, code, letter) =>
      code ? String.fromCharCode(Number.parseInt(code, 16)) : (JSON_ESCAPES[letter] ?? letter),
    ),
  (text) =>
    text.replace(/&(?:#(x[\da-f]{1,8}|\d{1,9})|(amp|lt|gt|quot|apos));|<!\[CDATA\[|\]\]>/gi, (_, code, name = '') =>
      code ? String.fromCodePoint(Math.min(Number(`0${code}`), 0x10ffff)) : (XML_ENTITIES[name.toLowerCase()] ?? ''),
    ),
  (text) => text.replace(/(?:%[\da-f]{2}){1,1000}/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString()),
];

export interface Spellings {
  /** Whether the text holds the value, in any case, as it is or as JSON, XML, CSV, SQL or a URL escapes it. */
  readonly isIn: (text: string) => boolean;
  /** Patterns for LIKE. A text that fits none holds no escape that could hide the value. */
  readonly escapes: readonly string[];
  /** In lower case: the longest part of the value that is the same in any spacing, and as `encode` escapes bytes. */
  readonly word: string;
  /** For LIKE, in lower case: the value, with anything where its spacing may differ. */
  readonly like: string;
  /** A regular expression for Postgres: the same with only white space there. Null if it has no such place. */
  readonly spaced: string | null;
}

export function spellingsOf(value: string): Spellings {
  const wanted = fold(value);
  const tight = tighten(wanted);
  const patterns = patternsOf(value);
  const isAnySpacingIn = (folded: string) =>
    folded.includes(wanted) || (patterns.spaced !== null && tighten(folded).includes(tight));

  // The value may itself hold what looks like an escape, so every mixture of layers counts.
  function isIn(text: string): boolean {
    const forms = new Set([text]);
    for (let layer = 0, latest = [text]; ; layer++) {
      if (latest.some((form) => isAnySpacingIn(fold(form)))) return true;
      if (layer === MOST_LAYERS) return false;

      const unescaped = latest.flatMap((form) => UNESCAPES.map((undo) => undo(form)));
      latest = unescaped.filter((form) => !forms.has(form) && forms.add(form));
    }
  }
  return { isIn, escapes: escapesOf(value), ...patterns };
}

function patternsOf(value: string): Pick<Spellings, 'word' | 'like' | 'spaced'> {
  const escaped = (word: string) => word.replace(/[!-/:-@[-`{-~]/g, '\\$&');
  const phrases = tighten(lowerAscii(value))
    .split(' ')
    .map((phrase) => phrase.split(/(?<=":)|(?<=,)(?=")/));
  const words = phrases.flat();
  const isSpaced = words.length > 1 || /\s/.test(value);
  const plainParts = words.flatMap((word) => word.split(/[^!-~]|\\/));

  return {
    word: plainParts.reduce((longest, part) => (part.length > longest.length ? part : longest), ''),
    like: `%${words.map(escaped).join('%')}%`,
    spaced: isSpaced ? phrases.map((phrase) => phrase.map(escaped).join('\\s*')).join('\\s+') : null,
  };
}

/** An escape such as `\n` or `&lt;` hides only a value that has that character. One by number may hide any. */
function escapesOf(value: string): string[] {
  const byNumber = ['%\\\\u%', '%&%#%', '%\\%%', '%![%'];
  if (/["']/.test(value)) return [...byNumber, '%\\\\%', '%&%', '%""%', "%''%"];
  return /[\s\\/&<>\p{Cc}]/u.test(value) ? [...byNumber, '%\\\\%', '%&%'] : byNumber;
}

/** A page shows any run of white space as one space, and lays JSON out with more. */
function tighten(text: string): string {
  return text.replace(/\s+/g, ' ').replace(/(?<=":) |(?<=,) (?=")/g, '');
}

/** As Postgres's `lower` does under the collation C. */
function lowerAscii(text: string): string {
  return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/** In capitals, ß meets SS and ς meets σ. */
function fold(text: string): string {
  return text.toUpperCase().normalize();
}
