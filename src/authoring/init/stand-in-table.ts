import { existsSync } from 'node:fs';
import { appendFile, readFile } from 'node:fs/promises';
import type { TableFacts } from '../../admin/types/describe-table.js';
import { adaptDump, statementsOf } from '../../embedded/pg-dump.js';
import { quoteName, quoteTable } from '../../postgres/quote.js';
import { each } from '../../postgres/sql-syntax.js';

/** Tests know only `schema.sql`, so this adds a likeness of the table to it. False if it makes the table already. */
export async function addStandInTable(schemaFile: string, table: TableFacts): Promise<boolean> {
  const script = existsSync(schemaFile) ? await readFile(schemaFile, 'utf8') : '';
  const statements = await statementsOf(adaptDump(script, 'rowgate'));
  const created = [
    ...each('CreateStmt', statements).map(({ relation }) => relation),
    ...each('CreateTableAsStmt', statements).map(({ into }) => into?.rel),
    ...each('CreateForeignTableStmt', statements).map(({ base }) => base?.relation),
    ...each('ViewStmt', statements).map(({ view }) => view),
  ];
  const isThere = created.some(
    (made) => made?.relname === table.name && (made.schemaname ?? 'public') === table.schema,
  );
  if (isThere) return false;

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
