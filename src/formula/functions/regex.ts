import { type Matcher, RE2JS, RE2JSException } from 're2js';
import { memoize } from '../../util/memoize.js';
import { ValueError } from '../../values/value.js';
import { checkLength } from '../operators.js';
import { type BuiltIn, COUNT, optional, setting, strict, TEXT } from './definition.js';

const LONGEST_PATTERN = 1000;

/** One search takes at most the text's length times the compiled pattern's size. */
const MOST_STEPS = 50_000_000;

/** Each search is linear, but a replacement searches again after every match, which can add up to a square. */
const LONGEST_REPLACING_MS = 2000;

const PATTERN = setting(
  memoize((pattern) => {
    if (pattern.length > LONGEST_PATTERN) {
      throw new ValueError(`A regular expression may be at most ${LONGEST_PATTERN} characters long.`, '2201B');
    }
    try {
      return RE2JS.compile(pattern);
    } catch (error) {
      if (!(error instanceof RE2JSException)) throw error;
      throw new ValueError(`Not a regular expression in RE2 syntax: ${error.message}`, '2201B');
    }
  }),
);

export const REGEX_FUNCTIONS: readonly BuiltIn[] = [
  strict('REGEX_MATCH(text, pattern)', [TEXT, PATTERN], (text, pattern) => search(text, pattern).find(), {
    aliases: ['REGEXMATCH'],
  }),
  strict('REGEX_EXTRACT(text, pattern, group?)', [TEXT, PATTERN, optional(COUNT)], extract, {
    aliases: ['REGEXEXTRACT'],
  }),
  strict('REGEX_REPLACE(text, pattern, replacement)', [TEXT, PATTERN, TEXT], replace, { aliases: ['REGEXREPLACE'] }),
];

function search(text: string, pattern: RE2JS): Matcher {
  if (text.length * pattern.programSize() <= MOST_STEPS) return pattern.matcher(text);
  throw new ValueError(`A text of ${text.length} characters is too long for this regular expression.`, '54000');
}

function extract(text: string, pattern: RE2JS, group = Math.min(pattern.groupCount(), 1)): string | null {
  const matcher = search(text, pattern);
  return matcher.find() ? groupOf(matcher, group) : null;
}

function replace(text: string, pattern: RE2JS, replacement: string): string {
  const matcher = search(text, pattern);
  const pieces = replacement.split(/(\$[\d$])/);
  const deadline = performance.now() + LONGEST_REPLACING_MS;
  let result = '';
  let from = 0;

  while (matcher.find()) {
    result += text.slice(from, matcher.start());
    for (const [index, piece] of pieces.entries()) {
      result += index % 2 === 0 ? piece : piece === '$$' ? '$' : (groupOf(matcher, Number(piece[1])) ?? '');
      checkLength(result.length);
    }
    from = matcher.end();

    if (performance.now() > deadline) {
      throw new ValueError(`REGEX_REPLACE took more than ${LONGEST_REPLACING_MS} ms.`, '54000');
    }
  }
  return result + text.slice(from);
}

function groupOf(matcher: Matcher, group: number): string | null {
  if (group <= matcher.groupCount()) return matcher.group(group);
  throw new ValueError(`The regular expression has no group ${group}.`, '2201B');
}
