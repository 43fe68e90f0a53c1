import { existsSync } from 'node:fs';
import { appendFile, readFile } from 'node:fs/promises';
import type { TableFacts } from '../../admin/describe-table.js';
import { quoteName, quoteTable } from '../../postgres/quote.js';

const CREATED = /\bcreate\s[\w\s]*?\b(?:table|view)\s+(?:if\s+not\s+exists\s+)?((?:"[^"]+"|[^\s("])+)/gi;

/** Tests know only `schema.sql`, so this adds a likeness of the table to it. False if it makes the table already. */
export async function addStandInTable(schemaFile: string, table: TableFacts): Promise<boolean> {
  const script = existsSync(schemaFile) ? await readFile(schemaFile, 'utf8') : '';
  const created = [...script.matchAll(CREATED)].map(([, name = '']) => name.replaceAll('"', '').toLowerCase());
  const spellings = [`${table.schema}.${table.name}`, ...(table.schema === 'public' ? [table.name] : [])];
  if (spellings.some((name) => created.includes(name.toLowerCase()))) return false;

  const parts = [...table.columns.map(({ definition }) => definition), ...table.constraints];
  const lines = [
    ...(script === '' ? [] : ['']),
    '-- A likeness for tests and `rowgate dev`, without foreign keys, triggers, or types and functions of your own.',
    ...(table.schema === 'public' ? [] : [`create schema if not exists ${quoteName(table.schema)};`]),
    `create table if not exists ${quoteTable(table)} (\n  ${parts.join(',\n  ')}\n);\n`,
  ];
  await appendFile(schemaFile, lines.join('\n'));
  return true;
}
