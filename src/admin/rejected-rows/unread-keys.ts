import type { Field, FieldShape, SourceDefinition } from '../../definition/source-definition.js';
import { UsageError } from '../../errors/usage-error.js';
import { normalPath } from '../../source/paths.js';
import { isList, isObject, type Value } from '../../values/value.js';

/** Throws if a mend adds a key that no field reads. It would be misspelt, and the field that was meant would be NULL. */
export function refuseUnreadKeys({ fields }: SourceDefinition, old: Value, mended: Value): void {
  if (fields.length === 0) return;

  const all = allFields(fields);
  // A json field may hold any key.
  const isDeep = !all.some(({ shape }) => isJson(shape));
  const known = new Set([...all.map(({ name, from = name }) => from), ...keysOf(old, isDeep)].flatMap(partsOf));

  const unread = keysOf(mended, isDeep).find((key) => !partsOf(key).every((part) => known.has(part)));
  if (unread === undefined) return;

  const names = fields.map(({ name, from = name }) => from).join(', ');
  throw new UsageError(`No field reads "${unread}", so its value would not load. The fields read: ${names}.`);
}

function partsOf(path: string): string[] {
  return path.split('.').map(normalPath);
}

function keysOf(value: Value, isDeep: boolean): string[] {
  if (isList(value)) return value.flatMap((item) => keysOf(item, isDeep));
  if (!isObject(value)) return [];

  // A key that starts with # is a note of the reader's.
  const entries = Object.entries(value).filter(([key]) => !key.startsWith('#'));
  return entries.flatMap(([key, inner]) => [key, ...(isDeep ? keysOf(inner, isDeep) : [])]);
}

function allFields(fields: readonly Field[]): Field[] {
  return fields.flatMap((field) => [field, ...allFields(fieldsIn(field.shape))]);
}

function fieldsIn(shape: FieldShape): readonly Field[] {
  if (shape.kind === 'list') return fieldsIn(shape.element);
  return shape.kind === 'scalar' ? [] : shape.fields;
}

function isJson(shape: FieldShape): boolean {
  return shape.kind === 'list' ? isJson(shape.element) : shape.kind === 'scalar' && shape.type === 'json';
}
