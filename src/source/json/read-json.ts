import type { Limits, SourceDefinition } from '../../definition/source-definition.js';
import { cleanText } from '../../values/clean-text.js';
import { parseJson } from '../../values/json.js';
import type { Value } from '../../values/value.js';
import { checkDepth, checkRows } from '../limits.js';
import { hasSensitiveFields } from '../mask.js';
import { UnreadableSource } from '../source-row.js';
import { faultLine } from './fault-line.js';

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
    const line = text.trimEnd().includes('\n') ? faultLine(text) : undefined;
    throw malformed(source, `Not valid JSON${line === undefined ? '' : ` on line ${line}`}`, error);
  }
}

/** A parser's own words may quote the text, in which a sensitive value cannot be told from the rest. */
export function malformed(source: SourceDefinition, what: string, error: unknown): UnreadableSource {
  if (error instanceof UnreadableSource) return error;

  const detail = error instanceof Error && !hasSensitiveFields(source) ? `: ${cleanText(error.message, 200)}` : '';
  return new UnreadableSource(what + detail.replace(/\s+/g, ' '));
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
      checkDepth(limits, ++depth);
    } else if (code === CLOSE_LIST || code === CLOSE_OBJECT) {
      depth--;
    } else if (code === COMMA && depth === 1 && countRows) {
      checkRows(limits, ++rows);
    }
  }
}
