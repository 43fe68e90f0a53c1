import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { writeNewFiles } from '../../authoring/init/project-files.js';
import { STARTER } from '../../authoring/init/starter.js';
import { UsageError } from '../../errors/usage-error.js';
import { globalOptions } from '../options.js';
import { printResult } from '../output.js';

interface InitOptions {
  readonly table?: string;
  readonly sample?: string;
  readonly type?: string;
}

interface Written {
  readonly files: readonly string[];
  readonly notes: readonly string[];
}

export function define(command: Command): void {
  command
    .option('--table <name>', 'draft a type that writes to this table')
    .option('--sample <file>', 'a message for that type: JSON, JSON lines, CSV or XML')
    .option('--type <name>', 'the name of that type (default: TABLE.saved)')
    .action(async (options: InitOptions) => {
      const { config } = globalOptions(command);
      const written = Object.keys(options).length > 0 ? await draft(command, options) : await scaffold(config);
      const next = `Next, run: npx rowgate test${config === 'config' ? '' : ` --config ${config}`}`;

      printResult(command, written, [...written.files.map((file) => `Wrote ${file}`), '', ...written.notes, next]);
    });
}

async function scaffold(configDir: string): Promise<Written> {
  if (existsSync(configDir) && readdirSync(configDir).some((name) => !name.startsWith('.'))) {
    throw new UsageError(`${configDir} is not empty. Name another folder with --config, or add a type with --table.`);
  }
  return { files: await writeNewFiles(configDir, STARTER), notes: [] };
}

async function draft(
  command: Command,
  { table: name, sample: samplePath, type: typeName }: InitOptions,
): Promise<Written> {
  if (name === undefined || samplePath === undefined) throw new UsageError('A draft needs both --table and --sample.');

  const { draftType, typeNameFor } = await import('../../authoring/init/draft.js');
  const { addStandInTable } = await import('../../authoring/init/stand-in-table.js');
  const { loadConfig } = await import('../../definition/load.js');
  const { readInput } = await import('../read-input.js');
  const { withAnyDatabase } = await import('../with-admin.js');

  const configDir = globalOptions(command).config;
  const sample = await readInput(samplePath);
  const settings = existsSync(configDir) ? (await loadConfig(configDir, process.env)).settings : undefined;
  const [table, where] = await withAnyDatabase(command, async (admin, place) => {
    return [await admin('describeTable', { table: name }), place] as const;
  });

  const type = typeNameFor(table, typeName);
  const { files, notes } = draftType({ type, table, samplePath, sample, settings });
  const paths = await writeNewFiles(configDir, files);

  const schemaFile = join(configDir, 'schema.sql');
  if (where === 'DATABASE_URL' && (await addStandInTable(schemaFile, table))) paths.push(schemaFile);
  return { files: paths, notes };
}
