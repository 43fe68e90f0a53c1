import type { MessageType } from '../../definition/message-type.js';
import type { Field, SourceDefinition } from '../../definition/source-definition.js';
import type { Named } from '../../definition/step.js';
import { RowRun } from '../../engine/row-run.js';
import type { Formula, MessageInfo } from '../../formula/formula.js';
import { MASK } from '../../source/hide-secrets.js';
import { hasSensitiveFields, maskData } from '../../source/mask.js';
import type { SourceRow } from '../../source/source-row.js';
import { hashedForm, storedForm, TRACKED_SEPARATOR, type Tracked } from '../../store/messages/tracked.js';
import { stringifyJson } from '../../values/json/json.js';
import { toText } from '../../values/text.js';
import { isList, type Value, ValueError } from '../../values/value.js';

const clearKeys = new WeakMap<Named, boolean>();

/** The distinct values that a type's `track` gives for the rows of a message. Undefined if there are none. */
export function trackedOf(type: MessageType, rows: readonly SourceRow[], message: MessageInfo): Tracked | undefined {
  const program = { type, facts: [] };
  const runs = rows.map((source) => new RowRun(program, { source, message }));
  const names: string[] = [];
  const values: string[] = [];

  for (const key of type.track) {
    const formOf = isTrackedInClear(type, key) ? storedForm : hashedForm;
    const texts = new Set<string>();
    for (const run of runs) addTexts(texts, key.formula, run, type.timezone);

    for (const text of texts) {
      names.push(key.name);
      values.push(formOf(text));
    }
  }
  if (names.length === 0) return undefined;
  return { names: names.join(TRACKED_SEPARATOR), values: values.join(TRACKED_SEPARATOR) };
}

/** A formula that fails tracks nothing for that row. It must not change what becomes of the message. */
function addTexts(texts: Set<string>, formula: Formula, row: RowRun, timezone: string): void {
  try {
    const value = formula.evaluate(row);
    for (const element of isList(value) ? value : [value]) {
      const text = toText(element, timezone).trim();
      if (text !== '') texts.add(text);
    }
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
  }
}

/**
 * Whether a key is known to hold nothing sensitive. In a type with a sensitive field, the body, a header or a `json`
 * field may hold that value too, so only the bare name of another field is.
 */
export function isTrackedInClear({ source }: MessageType, key: Named): boolean {
  let isClear = clearKeys.get(key);
  if (isClear === undefined) {
    const { reads, text } = key.formula;
    isClear = !reads.sensitive && (!hasSensitiveFields(source) || namesSafeField(source, text.trim().split('.')));
    clearKeys.set(key, isClear);
  }
  return isClear;
}

function namesSafeField(source: SourceDefinition, path: readonly string[]): boolean {
  const chain: Field[] = [];
  for (const name of path) {
    const shape = chain.at(-1)?.shape ?? { kind: 'object', fields: source.fields };
    const field = 'fields' in shape ? shape.fields.find((each) => each.name === name) : undefined;
    if (!field) return false;
    chain.push(field);
  }

  const { shape } = chain.at(-1) as Field;
  // A second field may read the place of a sensitive one.
  const sample = chain.reduceRight<Value>((inner, { from, name }) => ({ [from ?? name]: inner }), '');
  return shape.kind === 'scalar' && shape.type !== 'json' && !stringifyJson(maskData(source, sample)).includes(MASK);
}
