import { toNumber } from '../values/convert.js';
import type { Value } from '../values/value.js';
import { warnOfReferences } from './document/environment.js';
import { refuseCutText } from './document/lost-text.js';
import { isMapping, type Place } from './document/place.js';
import { reporting } from './reporting.js';

/** The value that stands at a place. A number is read from the file's own text, so it keeps every digit. */
export function literalAt(written: unknown, place: Place): Value {
  if (Array.isArray(written)) return written.map((element, index) => literalAt(element, place.at(index)));
  if (isMapping(written)) {
    return Object.fromEntries(place.entries(written).map(([name, entry, at]) => [name, literalAt(entry, at)]));
  }

  if (typeof written === 'number') {
    // A number that is not in plain digits was refused when the file was read.
    if (place.scalar?.isPlainNumber === false) return null;
    return reporting(place, () => toNumber(place.scalar?.text ?? String(written))) ?? null;
  }
  if (typeof written === 'string') {
    refuseCutText(place);
    warnOfReferences(written, place);
  }
  return typeof written === 'string' || typeof written === 'boolean' ? written : null;
}
