import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { Field, FieldShape, SourceDefinition } from '../../src/definition/source-definition.js';
import { decodeBody } from '../../src/source/decode-body.js';
import { type ReadFileOptions, readFile } from '../../src/source/read-file.js';
import type { SourceRow } from '../../src/source/source-row.js';
import { typeRow } from '../../src/source/type-row.js';
import type { ScalarType } from '../../src/values/convert.js';
import { parseJson, stringifyForJsonb, stringifyJson } from '../../src/values/json/json.js';

export const LIMITS = { bodyBytes: 16 * 1024 * 1024, depth: 64, rows: 100_000 };

export function scalar(type: ScalarType, format?: string): FieldShape {
  return { kind: 'scalar', type, format };
}

export function object(...fields: Field[]): FieldShape {
  return { kind: 'object', fields };
}

export function list(element: FieldShape): FieldShape {
  return { kind: 'list', element };
}

export function field(name: string, type: ScalarType | FieldShape = 'text', options: Partial<Field> = {}): Field {
  const shape = typeof type === 'string' ? scalar(type) : type;
  return { name, shape, required: false, default: undefined, from: undefined, sensitive: false, ...options };
}

export function sourceOf(fields: Field[], options: Partial<SourceDefinition> = {}): SourceDefinition {
  const unset = { encoding: undefined, root: undefined, rows: undefined };
  return {
    fields,
    format: 'json',
    empty: 'unreadable',
    csv: {},
    timezone: 'UTC',
    limits: LIMITS,
    ...unset,
    ...options,
  };
}

export function bodyRows(source: SourceDefinition, body: string | Buffer, contentType?: string): readonly SourceRow[] {
  return decodeBody(source, Buffer.from(body), contentType).rows;
}

export async function fileRows(
  source: SourceDefinition,
  content: string | Buffer,
  { name = 'input', ...options }: ReadFileOptions & { name?: string } = {},
): Promise<SourceRow[]> {
  const folder = await mkdtemp(join(tmpdir(), 'rowgate-source-'));
  try {
    await writeFile(join(folder, name), content);
    const rows: SourceRow[] = [];
    for await (const some of readFile(source, join(folder, name), options)) rows.push(...some);
    return rows;
  } finally {
    await rm(folder, { recursive: true });
  }
}

/** Each row's error, or else its fields as plain JSON. */
export function results(rows: readonly SourceRow[]): unknown[] {
  return rows.map((row) => row.error ?? JSON.parse(stringifyJson(row.fields)));
}

/** Reads content as a body, as a file and again from each row's stored data, and checks that all three agree. */
export async function read(source: SourceDefinition, content: string | Buffer): Promise<unknown[]> {
  const rows = await fileRows(source, content);
  const stored = rows.map((row) => typeRow(source, parseJson(stringifyForJsonb(row.data)), row.number));

  expect(results(bodyRows(source, content))).toEqual(results(rows));
  expect(results(stored)).toEqual(results(rows));
  return results(rows);
}

export async function expectUnreadable(source: SourceDefinition, content: string | Buffer, message: RegExp) {
  const error = expect.objectContaining({ name: 'UnreadableSource', message: expect.stringMatching(message) });

  expect(() => bodyRows(source, content)).toThrow(error);
  await expect(fileRows(source, content)).rejects.toEqual(error);
}
