import { pino } from 'pino';
import type { Installation } from '../admin/installation.js';
import type { Config } from '../definition/config.js';
import { loadConfig } from '../definition/load.js';
import { type Database, openDatabase } from '../postgres/database.js';
import { openTransport } from '../transports/open.js';
import type { Transport } from '../transports/transport.js';
import { requireBrokerUrl, requireDatabaseUrl, type Settings } from '../worker/settings.js';

/** Lends the definitions and the servers. Each is opened when it is first asked for, and closed at the end. */
export async function withInstallation<Result>(
  configDir: string,
  settings: Settings,
  use: (installation: Installation) => Promise<Result>,
): Promise<Result> {
  const log = pino({ level: 'silent' });
  let config: Config | undefined;
  let db: Database | undefined;
  let transport: Transport | undefined;

  try {
    return await use({
      config: async () => (config ??= await loadConfig(configDir, process.env)),
      database: async () => (db ??= openDatabase(requireDatabaseUrl(settings), { schema: settings.schema })),
      transport: async () => (transport ??= await openTransport(requireBrokerUrl(settings), { log })),
    });
  } finally {
    await Promise.all([db?.close(), transport?.close()]);
  }
}
