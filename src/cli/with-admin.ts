import type { Command } from 'commander';
import type { Admin } from '../admin/operations.js';
import { devAdmin } from '../embedded/dev-client.js';
import { devFolder } from '../embedded/folder.js';
import { readSettings } from '../worker/settings.js';
import { globalOptions } from './global-options.js';

/** Lends the operations: on the servers that the environment names or, if it names none, on a running `dev`. */
export async function withAdmin<Result>(command: Command, use: (admin: Admin) => Promise<Result>): Promise<Result> {
  const configDir = globalOptions(command).config;
  const settings = readSettings(process.env);
  if (!settings.databaseUrl && !settings.brokerUrl) return use(devAdmin(devFolder(configDir, settings)));

  const { createAdmin } = await import('../admin/operations.js');
  const { withInstallation } = await import('./with-installation.js');
  return withInstallation(configDir, settings, (installation) => use(createAdmin(installation)));
}
