import type { Command } from 'commander';
import { loadConfig } from '../../definition/load.js';
import { openDatabase } from '../../postgres/database.js';
import { openTransport } from '../../transports/open.js';
import { checkDestinations } from '../../worker/check-destinations.js';
import { chosenTypes, workflowConnections } from '../../worker/chosen.js';
import { createHttpServer, listen } from '../../worker/http.js';
import { connectionsFor, readSettings, requireBrokerUrl, requireDatabaseUrl } from '../../worker/settings.js';
import { serveWebhooks } from '../../worker/webhooks/serve-webhooks.js';
import { launchWorker, type Worker } from '../../worker/worker.js';
import { limitHeapGrowth } from '../heap.js';
import { jsonLog } from '../logs.js';
import { globalOptions } from '../options.js';
import { shutdownSignal, whenAborted } from '../shutdown.js';

const ADMIN_CONNECTIONS = 4;

export function define(command: Command): void {
  command
    .option('--only <types...>', 'run only these types')
    .action(({ only }: { only?: string[] }) => work(globalOptions(command).config, only));
}

async function work(configDir: string, only: string[] | undefined): Promise<void> {
  const settings = readSettings(process.env);
  const databaseUrl = requireDatabaseUrl(settings);
  const brokerUrl = requireBrokerUrl(settings);
  const log = jsonLog(settings.logLevel ?? 'info');
  const shutdown = shutdownSignal(log, settings.drainMs);

  const config = await loadConfig(configDir, process.env);
  const types = chosenTypes(config, only);
  // A type with tenants holds more messages, and may have a plan for each tenant.
  if (types.some(({ tenancy }) => tenancy)) limitHeapGrowth();

  const connections = connectionsFor(settings, types, workflowConnections(config, only));
  const db = openDatabase(databaseUrl, { schema: settings.schema, connections });
  const transport = await openTransport(brokerUrl, { log });
  checkDestinations(config, transport.kind);

  // A worker that cannot listen must not have taken any message.
  let worker: Worker | undefined;
  const server = createHttpServer(() => worker);
  serveWebhooks(server, { config: async () => config, transport: async () => transport }, log);
  // Its own connections, so that no search holds up a message. None is opened until a request needs it.
  const adminDb = openDatabase(databaseUrl, { schema: settings.schema, connections: ADMIN_CONNECTIONS });
  if (settings.token) {
    const { serveAdmin } = await import('../../admin/http/serve-admin.js');
    const { serveDesignerViews } = await import('../../designer/view-routes.js');
    const installation = {
      config: async () => config,
      database: async () => adminDb,
      transport: async () => transport,
    };
    serveAdmin(server, {
      ...settings,
      installation,
      log,
      bodyBytes: config.settings.limits.bodyBytes,
      isLoopbackOnly: false,
      moreRoutes: (api) => serveDesignerViews(api, installation),
    });
  }
  const address = await listen(server, settings);

  worker = launchWorker({ ...settings, config, db, transport, log, only, address });
  log.info({ address, types: types.map((type) => type.name) }, 'Started');

  await whenAborted(shutdown);
  await worker.stop();
  await server.close();
  await Promise.all([transport.close(), db.close(), adminDb.close()]);
  log.info('Stopped');
}
