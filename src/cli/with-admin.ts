import type { Command } from 'commander';
import type { Installation } from '../admin/installation.js';
import type { Admin, OperationName, RequestOf, ResultOf } from '../admin/operations.js';
import type { Config } from '../definition/config.js';
import { devAdmin, devFolder, isDevRunning } from '../embedded/dev-socket.js';
import type { Database } from '../postgres/database.js';
import type { Transport } from '../transports/transport.js';
import { readSettings, requireBrokerUrl, requireDatabaseUrl, type WorkerSettings } from '../worker/settings.js';
import { globalOptions } from './options.js';

/** Lends the operations: on the servers that the environment names or, if it names none, on a running `dev`. */
export async function withAdmin<Result>(command: Command, use: (admin: Admin) => Promise<Result>): Promise<Result> {
  const configDir = globalOptions(command).config;
  const settings = readSettings(process.env);
  if (!settings.databaseUrl && !settings.brokerUrl) return use(devAdmin(devFolder(configDir, settings)));

  const { createAdmin } = await import('../admin/operations.js');
  return withInstallation(configDir, settings, (installation) => use(createAdmin(installation)));
}

/** For a command that performs one operation. */
export function perform<Name extends OperationName>(
  command: Command,
  name: Name,
  request: RequestOf<Name>,
): Promise<ResultOf<Name>> {
  return withAdmin(command, (admin) =>
    (admin as (name: Name, request: unknown) => Promise<ResultOf<Name>>)(name, request),
  );
}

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
  const { openProjectDatabase } = await import('../embedded/apply-schema.js');

  return withInstallation(configDir, settings, async (installation) => {
    const { db, close } = await openProjectDatabase(await installation.config());
    const admin = createAdmin({ ...installation, database: async () => db });
    return use(admin, 'a new database with schema.sql').finally(close);
  });
}

/** A pool opens only those that are used, and a workflow's `maxConcurrent` bounds that. */
const ENOUGH_CONNECTIONS = 1000;

/** Lends the definitions and the servers. Each is opened when it is first asked for, and closed at the end. */
async function withInstallation<Result>(
  configDir: string,
  settings: WorkerSettings,
  use: (installation: Installation) => Promise<Result>,
): Promise<Result> {
  const connections = settings.connections ?? ENOUGH_CONNECTIONS;
  let config: Config | undefined;
  let db: Database | undefined;
  let transport: Transport | undefined;

  try {
    return await use({
      config: async () => (config ??= await (await import('../definition/load.js')).loadConfig(configDir, process.env)),
      database: async () => {
        const { openDatabase } = await import('../postgres/database.js');
        db ??= openDatabase(requireDatabaseUrl(settings), { schema: settings.schema, connections });
        return db;
      },
      transport: async () => (transport ??= await openQuietly(requireBrokerUrl(settings))),
    });
  } finally {
    await Promise.all([db?.close(), transport?.close()]);
  }
}

async function openQuietly(brokerUrl: string): Promise<Transport> {
  const [{ pino }, { openTransport }] = await Promise.all([import('pino'), import('../transports/open.js')]);
  return openTransport(brokerUrl, { log: pino({ level: 'silent' }) });
}
