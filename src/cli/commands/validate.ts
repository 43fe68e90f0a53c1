import type { Command } from 'commander';
import { checkCatalog } from '../../admin/check-catalog.js';
import type { Config } from '../../definition/config.js';
import { DefinitionError } from '../../definition/definition-error.js';
import { loadConfig } from '../../definition/load.js';
import { devAdmin, isDevRunning } from '../../embedded/dev-client.js';
import { devFolder } from '../../embedded/folder.js';
import { readSettings } from '../../worker/settings.js';
import { globalOptions } from '../global-options.js';
import { counted, printResult } from '../output.js';
import { withInstallation } from '../with-installation.js';

export function define(command: Command): void {
  command.action(async () => {
    const configDir = globalOptions(command).config;

    try {
      const config = await loadConfig(configDir, process.env);
      const tablesChecked = await checkTables(configDir, config);
      const types = config.types.map((type) => type.name);

      printResult(command, { valid: true, types, tablesChecked, problems: [] }, [
        `No problems in ${counted(types.length, 'type')}.`,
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

/** False if there is no database to check against. */
async function checkTables(configDir: string, config: Config): Promise<boolean> {
  const settings = readSettings(process.env);
  const folder = devFolder(configDir, settings);
  if (!settings.databaseUrl && !(await isDevRunning(folder))) return false;

  const { problems } = settings.databaseUrl
    ? await withInstallation(configDir, settings, (parts) => checkCatalog({ ...parts, config: async () => config }))
    : await devAdmin(folder)('checkCatalog');

  if (problems.length > 0) throw new DefinitionError(problems);
  return true;
}
