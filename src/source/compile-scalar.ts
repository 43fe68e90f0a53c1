import type { FieldShape, SourceDefinition } from '../definition/source-definition.js';
import { memoize } from '../util/memoize.js';
import { convert } from '../values/convert.js';
import { isList, isObject } from '../values/kinds.js';
import { type Value, ValueError } from '../values/value.js';
import { respellerOf } from './csv/respell.js';
import { readJson } from './json/read-json.js';
import { RAW_TEXT } from './row-notes.js';
import type { RowTyping } from './row-typing.js';
import { UnreadableSource } from './source-row.js';

/** Types a value that is not NULL. What does not fit is noted in `typing`. */
export type Typer = (value: Value, typing: RowTyping) => Value;

export function compileScalar(
  source: SourceDefinition,
  shape: Extract<FieldShape, { kind: 'scalar' }>,
  sensitive: boolean,
): Typer {
  const { type, format } = shape;
  if (type === 'json') {
    return (value, typing) => (typing.isCsv && typeof value === 'string' ? readJsonCell(source, value, typing) : value);
  }

  const options = { timezone: source.timezone, format };
  const convertText = (text: string): Value => convert(text, type, options);
  // Few days recur in many rows.
  const fromText = type === 'date' ? memoize(convertText) : convertText;
  const respeller = respellerOf(shape, source.csv);

  return (raw, typing) => {
    let value = typing.isXml ? textOfElement(raw, type !== 'text') : raw;
    if (isList(value) || isObject(value)) {
      return typing.reject(` is ${isList(value) ? 'a list' : 'an object'}, not a single ${type} value`);
    }

    try {
      if (typing.isCsv && respeller && typeof value === 'string') {
        value = value.trim() === '' ? null : respeller.respell(value.trim(), typing);
      }
      return typeof value === 'string' ? fromText(value) : convert(value, type, options);
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      return typing.reject(sensitive ? ` is not a valid ${type} (its value is sensitive)` : `: ${error.message}`);
    }
  };
}

function textOfElement(element: Value, trim: boolean): Value {
  const isLeaf = isObject(element) && Object.keys(element).every((key) => key === RAW_TEXT || key.startsWith('@'));
  const text = isLeaf ? (element[RAW_TEXT] ?? null) : element;
  return trim && typeof text === 'string' ? text.trim() || null : text;
}

/** A cell holds a nested value as JSON. */
export function readJsonCell(source: SourceDefinition, cell: string, typing: RowTyping): Value {
  try {
    return readJson(source, cell);
  } catch (error) {
    if (!(error instanceof UnreadableSource)) throw error;
    return typing.reject(`: ${error.message}`);
  }
}
