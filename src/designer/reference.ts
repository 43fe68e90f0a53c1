import { readFile } from 'node:fs/promises';
import type { Config } from '../definition/config.js';
import { jsonSchemaOf, SCHEMA_KINDS, type SchemaKind } from '../definition/json-schema.js';
import { BUILT_INS } from '../formula/functions/table.js';
import type { FileEntry, FunctionHelp, JsonSchema, Reference } from './protocol.js';

/** It is in the package, and a test holds it to the function table. */
const FORMULAS_PAGE = new URL('../../docs/reference/formulas.md', import.meta.url);

const schemas: Partial<Record<SchemaKind, JsonSchema>> = {};

export function schemaOf(kind: SchemaKind): JsonSchema {
  schemas[kind] ??= jsonSchemaOf(kind);
  return schemas[kind];
}

export async function referenceOf({ settings, extensions }: Config, files: readonly FileEntry[]): Promise<Reference> {
  const named = (kind: SchemaKind) => files.filter((file) => file.kind === kind);
  const namesOf = (kind: SchemaKind) => named(kind).map(({ name }) => name);
  const own = Object.keys(extensions.functions ?? {});

  return {
    schemas: Object.fromEntries(SCHEMA_KINDS.map((kind) => [kind, schemaOf(kind)])) as Reference['schemas'],
    functions: [
      ...(await builtInHelp()),
      ...own.map((name) => ({ name, signature: `${name}(…)`, help: 'From your extensions.' })),
    ],
    names: {
      type: namesOf('type'),
      workflow: namesOf('workflow'),
      check: namesOf('check'),
      sharedSteps: named('steps').map(({ path }) => path.replace(/^steps\/|\.ya?ml$|^definitions\.[jt]s\(|\)$/gi, '')),
      connection: [...settings.connections.keys()],
      script: Object.keys(extensions.scripts ?? {}),
      hook: Object.keys(extensions.hooks ?? {}),
      decoder: Object.keys(extensions.decoders ?? {}),
    },
  };
}

/** Each function's row in the manual's tables, as plain text. */
async function builtInHelp(): Promise<FunctionHelp[]> {
  const page = await readFile(FORMULAS_PAGE, 'utf8').catch(() => '');
  const rows = page.split('\n').map((line) => line.split(/(?<!\\)\|/).slice(1, -1));
  const plain = (cell = '') =>
    cell
      .replace(/\[(.*?)\]\(.*?\)/g, '$1')
      .replace(/`|\\(?=\|)/g, '')
      .trim();

  return BUILT_INS.map(({ names: [name = ''], signature, gives }) => {
    const [, second, third] = rows.find(([first]) => first?.includes(`\`${signature}\``)) ?? [];
    const sentence = plain(gives ? third : second)
      .replace(/^./, (first) => first.toUpperCase())
      .replace(/(?<=[^.])$/, '.');
    return { name, signature, help: gives || !plain(third) ? sentence : `${sentence} For example: ${plain(third)}` };
  });
}
