import { distance } from 'fastest-levenshtein';
import { normalName } from './json/loose-keys.js';

/** The candidate that the word is most likely a misspelling of, if any is close. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  const wanted = normalName(word);
  let best: string | undefined;
  // Two swapped letters count as two edits, which all but the shortest words are allowed.
  let bound = wanted.length < 4 ? Math.min(wanted.length, 2) : Math.max(3, Math.floor(wanted.length / 3) + 1);

  for (const candidate of candidates) {
    const edits = distance(wanted, normalName(candidate));
    if (edits < bound) [best, bound] = [candidate, edits];
  }
  return best;
}

/** A sentence to append to an error, or nothing. */
export function didYouMean(word: string, candidates: Iterable<string>, prefix = ''): string {
  const candidate = nearest(word, candidates);
  return candidate === undefined ? '' : ` Did you mean "${prefix}${candidate}"?`;
}

const MOST_LISTED = 12;

/** `Unknown step "fnd". Did you mean "find"?`, or the choices where none is near. */
export function unknownName(what: string, name: string, candidates: Iterable<string>): string {
  const known = [...candidates];
  const suggestion = nearest(name, known);
  const unknown = `Unknown ${what} "${name}".`;

  if (suggestion !== undefined) return `${unknown} Did you mean "${suggestion}"?`;
  return known.length > 0 && known.length <= MOST_LISTED ? `${unknown} Expected one of: ${known.join(', ')}.` : unknown;
}
