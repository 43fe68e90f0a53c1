import type { SourceDefinition } from '../definition/source-definition.js';
import { memoizeByObject } from '../util/memoize.js';
import { cleanText } from '../values/clean-text.js';
import { toText } from '../values/text.js';
import { isObject, type Value, type ValueObject } from '../values/value.js';
import { compileFields, describeKind, RowTyping } from './compile-fields.js';
import { maskText } from './mask.js';
import { FAULT, SEVERAL, type SourceRow, SPELLING, TOTAL } from './source-row.js';

const NO_FIELDS: ValueObject = Object.freeze({});
const MAX_ERROR_LENGTH = 2000;

const typerOf = memoizeByObject((source: SourceDefinition) => compileFields(source, source.fields, false));

/** Gives a row its declared fields. A rejected row still has those that fit, so that its key can be read. */
export function typeRow(source: SourceDefinition, data: Value, number: number, line?: number): SourceRow {
  const row = typeData(source, data, number, line);
  if (!isObject(data) || !data[TOTAL] || source.csv.totalRow === 'data') return row;

  // With `skip`, only a row that was rejected earlier comes here.
  const advice = source.csv.totalRow ? 'Discard it' : 'Set source.csv.totalRow to skip or data';
  const label = maskText(source, row, cleanText(toText(data[TOTAL]), 60));
  const doubt = `The row starts with "${label}", so it could be a total or data. ${advice}`;
  return { ...row, doubt, error: row.error && `${doubt}. ${row.error}` };
}

function typeData(source: SourceDefinition, data: Value, number: number, line: number | undefined): SourceRow {
  if (!isObject(data)) {
    const error = source.fields.length > 0 ? `The row is ${describeKind(data)}, not an object with fields` : undefined;
    return { number, fields: NO_FIELDS, data, error, line };
  }

  const fault = data[FAULT];
  if (fault !== undefined && fault !== null) {
    const error = `${cleanText(toText(fault), MAX_ERROR_LENGTH)}. To mend the rejected row, also remove its "${FAULT}"`;
    return { number, fields: NO_FIELDS, data, error, line };
  }

  const typing = new RowTyping(data, data[SPELLING]);
  const fields = typerOf(source)(data, typing);
  const lacksAll = typing.found === 0 && hasOtherFields(source, data);
  const error = lacksAll ? noFields(source, typing) : typing.error();

  const row = { number, fields, data, error, line };
  if (error === undefined) return row;

  const errorField = lacksAll ? undefined : typing.firstField;
  return { ...row, error: cleanText(maskText(source, row, error), MAX_ERROR_LENGTH), errorField };
}

function hasOtherFields(source: SourceDefinition, data: ValueObject): boolean {
  const ownFields = source.fields.filter((field) => !field.from?.startsWith('/'));
  return ownFields.length > 0 && Object.keys(data).some((key) => !isAddedKey(key));
}

function isAddedKey(key: string): boolean {
  return key === SPELLING || key.startsWith('/') || key.startsWith(SEVERAL);
}

function noFields(source: SourceDefinition, typing: RowTyping): string {
  const names = source.fields.map((field) => field.from ?? field.name).join(', ');
  if (source.isOfWorkflow) return `None of the top-level fields is a variable of the workflow (${names})`;

  const setting = typing.isXml ? 'source.rows' : 'source.root or source.rows';
  return `The row has none of the declared fields (${names}). If they lie deeper, set ${setting}`;
}
