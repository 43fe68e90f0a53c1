import type { Installation } from '../admin/installation.js';
import type { Config } from '../definition/config.js';
import type { Database } from '../postgres/database.js';
import type { Transport } from '../transports/transport.js';
import { requireBrokerUrl, requireDatabaseUrl, type WorkerSettings } from '../worker/settings.js';

/** A pool opens only those that are used, and a workflow's `maxConcurrent` bounds that. */
const ENOUGH_CONNECTIONS = 1000;

/** Lends the definitions and the servers. Each is opened when it is first asked for, and closed at the end. */
export async function withInstallation<Result>(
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
