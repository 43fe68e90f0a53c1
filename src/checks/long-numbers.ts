import { MAX_DIGITS, parseNumber } from '../values/numbers/number.js';
import { ValueError } from '../values/value.js';

const TEXT_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const MAY_BE_TOO_LONG = new RegExp(`(?<!\\d)\\d{${MAX_DIGITS + 1}}|\\d[eE][+-]?\\d`);

/** Postgres holds longer numbers than a formula can. As a text, one fails only a formula that computes with it. */
export function withLongNumbersAsText(json: string): string {
  if (!MAY_BE_TOO_LONG.test(json)) return json;
  return json.replace(TEXT_OR_NUMBER, (token) => (isTooLong(token) ? `"${token}"` : token));
}

function isTooLong(token: string): boolean {
  try {
    parseNumber(token);
    return false;
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
    return true;
  }
}
