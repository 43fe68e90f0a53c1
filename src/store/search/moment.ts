import { UsageError } from '../../errors/usage-error.js';
import { convert } from '../../values/convert.js';
import { toText } from '../../values/text.js';
import { parseDuration } from '../../values/time/duration.js';

/** Postgres does not read the years before these as ISO 8601 writes them. */
const COMMON_ERA = /^(?!0000)\d{4}-/;

/** An age or a time, as ISO 8601 text. */
export function momentOf(when: string): string {
  const ageMs = parseDuration(when);

  try {
    if (ageMs !== undefined) return new Date(Math.max(Date.now() - ageMs, 0)).toISOString();

    const text = toText(convert(when, 'timestamp', { timezone: 'UTC' }), 'UTC');
    return COMMON_ERA.test(text) ? text : refuse(when);
  } catch {
    return refuse(when);
  }
}

function refuse(when: string): never {
  throw new UsageError(`"${when}" is neither an age, such as 2h, nor a time, such as 2027-01-31T08:00:00Z.`);
}
