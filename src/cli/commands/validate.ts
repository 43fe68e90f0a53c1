import type { Command } from 'commander';
import { checkConstantFormulas } from '../../authoring/constant-formulas.js';
import { loadTests } from '../../authoring/testing/load-tests.js';
import { warningsOf } from '../../authoring/warnings.js';
import { DefinitionError, describeLocation, type Problem } from '../../definition/definition-error.js';
import { Problems } from '../../definition/document/place.js';
import { ConfigFolder } from '../../definition/folder/config-folder.js';
import { buildConfig } from '../../definition/load.js';
import { devAdmin, devFolder, isDevRunning } from '../../embedded/dev-socket.js';
import { readSettings } from '../../worker/settings.js';
import { globalOptions } from '../options.js';
import { counted, printResult } from '../output.js';
import { perform } from '../with-admin.js';

export function define(command: Command): void {
  command.option('--strict', 'exit 1 if there is a warning').action(async ({ strict }: { strict?: boolean }) => {
    const configDir = globalOptions(command).config;

    try {
      const problems = new Problems();
      const built = await buildConfig(await ConfigFolder.open(configDir, problems), process.env);
      checkConstantFormulas(problems);
      const config = problems.orThrow(built);
      await loadTests(config);
      const tableWarnings = await checkTables(command, configDir);
      const tablesChecked = tableWarnings !== undefined;
      const types = config.types.map((type) => type.name);

      const workflows = config.workflows.filter(({ isType }) => !isType).map(({ name }) => name);
      const andWorkflows = workflows.length > 0 ? ` and ${counted(workflows.length, 'workflow')}` : '';

      const warnings = [...problems.warnings, ...config.types.flatMap(warningsOf), ...(tableWarnings ?? [])];
      const caveat = warnings.length > 0 ? `, but ${counted(warnings.length, 'warning')}` : '';
      if (strict && warnings.length > 0) process.exitCode = 1;

      printResult(command, { valid: true, types, workflows, tablesChecked, problems: [], warnings }, [
        ...warnings.map(({ location, message }) => `${describeLocation(location)}  Warning: ${message}`),
        `No problems in ${counted(types.length, 'type')}${andWorkflows}${caveat}.`,
        tablesChecked
          ? 'Their tables and columns fit the database.'
          : 'Tables and columns were not checked. For that, set DATABASE_URL or start `rowgate dev`.',
      ]);
    } catch (error) {
      if (error instanceof DefinitionError) printResult(command, { valid: false, problems: error.problems }, []);
      throw error;
    }
  });
}

/** Gives the warnings, or undefined if there is no database to check against. */
async function checkTables(command: Command, configDir: string): Promise<Problem[] | undefined> {
  const settings = readSettings(process.env);
  const folder = devFolder(configDir, settings);
  if (!settings.databaseUrl && !(await isDevRunning(folder))) return undefined;

  const { problems, warnings } = await (settings.databaseUrl
    ? perform(command, 'checkCatalog', {})
    : devAdmin(folder)('checkCatalog'));

  if (problems.length > 0) throw new DefinitionError(problems);
  return warnings;
}
