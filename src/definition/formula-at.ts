import { findField } from '../formula/access.js';
import { compileCondition, compileFormula, compileSet, compileTemplate, constant } from '../formula/compile.js';
import type { Formula, SetFormula } from '../formula/formula.js';
import type { Names } from '../formula/names.js';
import { FormulaError } from '../formula/tree.js';
import { toNumber } from '../values/convert.js';
import { normalName } from '../values/json/loose-keys.js';
import { type Value, ValueError } from '../values/value.js';
import { warnOfReferences } from './document/environment.js';
import { refuseCutText, refuseFoldedComments } from './document/lost-text.js';
import { isMapping, type Place } from './document/place.js';
import type { FormulaSpec } from './schema/common.js';
import { SqlTextError } from './sql-text.js';
import type { Named } from './step.js';

type Compile<Compiled> = (text: string, names: Names) => Compiled;

/** Stands in for a formula whose problem was reported, so that the rest of the file can still be checked. */
export const REFUSED = constant(null);

/** A telephone number, a code or a version: as a formula it would be worked out to some other number. */
const LOOKS_LIKE_TEXT = /^(\d+(-\d+){2,}|\d{3,}-\d{2,}|0\d[\d/-]*|\+\d[\d -]*|\d+\.\d*0)$/;
const BARE_DATE = /(?<![\w.])((19|20)\d\d([-/.]\d\d?){2}|(\d\d?[-/.]){2}(19|20)\d\d)(?!\d)/;
/** Not the words that YAML tools quote by themselves, since version 1.1 read them as booleans. */
const QUOTED_WORD = /^'(?!(?:y|n|yes|no|on|off)')([a-z_]\w*)'$/i;
const QUOTED_OR_COMMENT = /'[^']*'|"[^"]*"|(--|\/\/).*/g;

/** Compiles the formula that stands at a place. Undefined, and a problem at the very character, where it is wrong. */
export function compileAt<Compiled>(
  compile: Compile<Compiled>,
  written: string | boolean,
  place: Place,
  names: Names,
): Compiled | undefined {
  const text = String(written);
  place.origin.site = { names, compile };
  if (refuseUnquoted(text, place)) return undefined;

  const comments = [...text.matchAll(QUOTED_OR_COMMENT)].filter((match) => match[1]).map((match) => match.index);
  refuseFoldedComments(text, comments, place);
  warnOfReferences(text, place);

  return compileSite(compile, text, place, names, adviceFor(text, place));
}

function compileSite<Compiled>(compile: Compile<Compiled>, text: string, place: Place, names: Names, advice?: string) {
  const formula = reporting(place, () => compile(text, names), advice);
  place.noteFormula({ names, compile, formula });
  return formula;
}

export function conditionAt(written: string | boolean, place: Place, names: Names): Formula<boolean | null> {
  return compileAt(compileCondition, written, place, names) ?? REFUSED;
}

/** A text with `{FORMULA}` placeholders. */
export function templateAt(text: string, place: Place, names: Names): Formula<string> {
  refuseCutText(place);
  return compileSite(compileTemplate, text, place, names) ?? constant(text);
}

/** A formula, a YAML number, boolean or null, or `{ value: LITERAL }`. */
export function valueAt(spec: FormulaSpec, place: Place, names: Names): Formula {
  return typeof spec === 'string'
    ? (compileAt(compileFormula, spec, place, names) ?? REFUSED)
    : constantAt(spec, place);
}

/** As `valueAt`, and it may give `KEEP()`. */
export function setValueAt(spec: FormulaSpec, place: Place, names: Names): SetFormula {
  return typeof spec === 'string' ? (compileAt(compileSet, spec, place, names) ?? REFUSED) : constantAt(spec, place);
}

/** A mapping of names to values, in the file's order. */
export function namedAt<Compiled>(
  compile: (spec: FormulaSpec, place: Place, names: Names) => Compiled,
  specs: Readonly<Record<string, FormulaSpec>> | undefined,
  place: Place,
  names: Names,
): Named<Compiled>[] {
  return place.entries(specs).map(([name, spec, at]) => {
    refuseQuotedField(name, at, names);
    return { name, formula: compile(spec, at, names), location: at.keyLocation };
  });
}

/** `channel: 'email'` looks like a text, but YAML takes the quotes off, and it would read the field `email`. */
export function refuseQuotedField(key: string, place: Place, { fields = [] }: Names): void {
  const word = QUOTED_WORD.exec(place.scalar?.text ?? '')?.[1];
  if (word === undefined || normalName(word) === normalName(key) || !findField(word, fields)) return;

  place.report(
    `YAML removes the quotes, so this reads the field ${word}. For the text, write { value: ${word} }, ` +
      'and for the field, leave the quotes out.',
  );
}

export function refuseStepReads(formulas: readonly (Formula<unknown> | undefined)[], place: Place): void {
  if (formulas.some((formula) => formula && formula.reads.steps.size > 0)) {
    place.report('This is computed before any step runs, so it cannot read one.');
  }
}

function constantAt(spec: Exclude<FormulaSpec, string>, place: Place): Formula {
  const isWrapped = typeof spec === 'object' && spec !== null;
  return constant(isWrapped ? literalAt(spec.value, place.at('value')) : literalAt(spec, place));
}

/** True where a date or a text stands in the formula without quotes, and would be taken for arithmetic. */
function refuseUnquoted(text: string, place: Place): boolean {
  const date = BARE_DATE.exec(text.replace(QUOTED_OR_COMMENT, (skipped) => ' '.repeat(skipped.length)));
  const whole = text.trim();

  if (LOOKS_LIKE_TEXT.test(whole) || (date && /^[\d\s./:+TZ-]+$/.test(whole))) {
    place.report(`As a formula, ${whole} is a number or a calculation. For the text, write { value: "${whole}" }.`);
    return true;
  }
  if (date)
    place.report(
      `In a formula, ${date[0]} is arithmetic. For the date, write TO_DATE('${date[0]}', FORMAT).`,
      date.index,
    );
  return date !== null;
}

/** What YAML may have done to a formula that then does not compile. */
function adviceFor(text: string, { scalar }: Place): string {
  if (text.replace(QUOTED_OR_COMMENT, '').includes('${')) return ' A formula cannot read the environment.';
  if (scalar?.comment !== undefined && text.split("'").length % 2 === 0) {
    return ' YAML ends the value at " #": put the whole formula in double quotes.';
  }
  if (scalar?.isQuoted && /^[^'"()$&|]{0,60}$/.test(text)) {
    return ` YAML removes the outer quotes. For a text, write { value: ${scalar.text} }.`;
  }
  return '';
}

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

/** Works on the text at a place. Undefined, and a problem there, where the work finds fault with the text. */
export function reporting<Result>(place: Place, work: () => Result, advice = ''): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof FormulaError || error instanceof SqlTextError || error instanceof ValueError)) throw error;

    const sentence = error.message.replace(/(?<![.?])$/, '.');
    place.report(`${sentence}${advice}`, 'offset' in error ? error.offset : undefined);
    return undefined;
  }
}
