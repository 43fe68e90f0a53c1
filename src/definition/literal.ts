import { convert } from '../values/convert.js';
import { type Value, ValueError } from '../values/value.js';
import { refuseCutText } from './document/lost-text.js';
import { isMapping, type Place } from './document/place.js';
import type { ScalarType } from './source-definition.js';

/** The value that stands at a place. A number is read from the file's own text, so it keeps every digit. */
export function literalAt(written: unknown, place: Place): Value {
  if (Array.isArray(written)) return written.map((element, index) => literalAt(element, place.at(index)));
  if (isMapping(written)) {
    return Object.fromEntries(place.entries(written).map(([name, entry, at]) => [name, literalAt(entry, at)]));
  }

  if (typeof written === 'number') {
    // A number that is not in plain digits was refused when the file was read.
    const digits = place.scalar?.isPlainNumber === false ? '0' : (place.scalar?.text ?? String(written));
    return convertAt(digits, 'decimal', { timezone: 'UTC' }, place);
  }
  if (typeof written === 'string') refuseCutText(place);
  return typeof written === 'string' || typeof written === 'boolean' ? written : null;
}

/** NULL, and a problem, where the value does not fit. */
export function convertAt(value: Value, type: ScalarType, options: Parameters<typeof convert>[2], place: Place): Value {
  try {
    return convert(value, type, options);
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
    place.report(error.message);
    return null;
  }
}
