import type { Limits, SourceDefinition } from '../../definition/source-definition.js';
import { parseJson } from '../../values/json/json.js';
import { describeJsonFault } from '../../values/json/json-fault.js';
import { type Value, ValueError } from '../../values/value.js';
import { checkDepthLimit, checkRows, UnreadableSource } from '../source-row.js';

const QUOTE = 0x22;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

/** @param isRowList whether the elements of a list at the top count against the limit on rows */
export function readJson(source: SourceDefinition, text: string, isRowList = false): Value {
  checkLimits(source.limits, text, isRowList && /^\s*\[/.test(text));

  try {
    return parseJson(text);
  } catch (error) {
    throw unreadableJson(error, () => describeJsonFault(text));
  }
}

/** A parser's own words are never shown: they quote the text, and name the parser's states. */
export function unreadableJson(error: unknown, describe: () => string): UnreadableSource {
  if (error instanceof UnreadableSource) return error;
  return new UnreadableSource(
    error instanceof ValueError ? 'The JSON holds a number with too many digits' : describe(),
  );
}

/** Before parsing, which recurses and is the costly part. */
function checkLimits(limits: Limits, text: string, countRows: boolean): void {
  let depth = 0;
  let rows = 1;

  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code === QUOTE) {
      while (++index < text.length && text.charCodeAt(index) !== QUOTE) {
        if (text.charCodeAt(index) === BACKSLASH) index++;
      }
    } else if (code === OPEN_LIST || code === OPEN_OBJECT) {
      checkDepthLimit(limits, ++depth);
    } else if (code === CLOSE_LIST || code === CLOSE_OBJECT) {
      depth--;
    } else if (code === COMMA && depth === 1 && countRows) {
      checkRows(limits, ++rows);
    }
  }
}
