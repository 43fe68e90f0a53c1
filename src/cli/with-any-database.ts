import type { Command } from 'commander';
import type { Admin } from '../admin/operations.js';
import { devAdmin, isDevRunning } from '../embedded/dev-client.js';
import { devFolder } from '../embedded/folder.js';
import { readSettings } from '../worker/settings.js';
import { globalOptions } from './global-options.js';
import { withAdmin } from './with-admin.js';

/** Lends the operations on `DATABASE_URL`, else on a running `dev`, else on a new database with `schema.sql`. */
export async function withAnyDatabase<Result>(
  command: Command,
  use: (admin: Admin, where: string) => Promise<Result>,
): Promise<Result> {
  const configDir = globalOptions(command).config;
  const settings = readSettings(process.env);
  if (settings.databaseUrl) return withAdmin(command, (admin) => use(admin, 'DATABASE_URL'));

  const folder = devFolder(configDir, settings);
  if (await isDevRunning(folder)) return use(devAdmin(folder), 'the database of `rowgate dev`');

  const { createAdmin } = await import('../admin/operations.js');
  const { openScratchDatabase } = await import('../embedded/scratch-database.js');
  const { withInstallation } = await import('./with-installation.js');

  return withInstallation(configDir, settings, async (installation) => {
    const { db, close } = await openScratchDatabase(await installation.config());
    const admin = createAdmin({ ...installation, database: async () => db });
    return use(admin, 'a new database with schema.sql').finally(close);
  });
}
