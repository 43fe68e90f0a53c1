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
