import { toNumber } from '../../values/convert.js';
import { round } from '../../values/numbers/arithmetic.js';
import { numberText } from '../../values/numbers/number.js';
import { describe, toText } from '../../values/text.js';
import { toTimestamp } from '../../values/time/convert-time.js';
import { timePrinter } from '../../values/time/time-format.js';
import { type Value, ValueError } from '../../values/value.js';
import { ANY, type BuiltIn, optional, setting, strict } from './definition.js';

type Printer = (value: Value, timezone: string) => string;

/** A spreadsheet's `#,##0.00`, or Oracle's `FM9,990.00`: `0` is a digit that always shows. */
const NUMBER_FORMAT = /^(?:FM)?([#90][#90,]{0,99})(?:\.(0{0,99})([#9]{0,99}))?$/i;

const FORMAT = setting((format): Printer => {
  const match = NUMBER_FORMAT.exec(format);
  if (match) return numberPrinter(match[1] ?? '', match[2]?.length ?? 0, match[3]?.length ?? 0);

  if (/^[^a-z]*[#09][^a-z]*$/i.test(format)) {
    const advice = 'Write it as in #,##0.00, and join a sign such as % or $ with &.';
    throw new ValueError(`${describe(format)} is not a number format. ${advice}`, '22023');
  }

  const print = timePrinter(format);
  return (value, timezone) => print(toTimestamp(value, timezone), timezone);
});

export const FORMATTING_FUNCTIONS: readonly BuiltIn[] = ['TEXT(value, format?)', 'TO_CHAR(value, format?)'].map(
  (signature) =>
    strict(signature, [ANY, optional(FORMAT)], (value, print, timezone) => (print ?? toText)(value, timezone)),
);

function numberPrinter(wholeFormat: string, fixedPlaces: number, optionalPlaces: number): Printer {
  const leastDigits = wholeFormat.replace(/^[^0]*|,/g, '').length;

  return (value) => {
    const text = numberText(round(toNumber(value), fixedPlaces + optionalPlaces));
    const sign = text.startsWith('-') ? '-' : '';
    const [whole = '', fraction = ''] = text.slice(sign.length).split('.');

    const digits = whole.padStart(leastDigits, '0');
    const grouped = wholeFormat.includes(',') ? digits.replace(/\B(?=(?:\d{3})+$)/g, ',') : digits;
    const places = fraction.padEnd(fixedPlaces, '0');
    return `${sign}${grouped}${places && '.'}${places}`;
  };
}
