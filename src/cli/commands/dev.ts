import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Command } from 'commander';
import type { Logger } from 'pino';
import { serveAdmin } from '../../admin/http/serve-admin.js';
import type { Installation } from '../../admin/installation.js';
import { loadConfig } from '../../definition/load.js';
import { devFolder } from '../../embedded/dev-client.js';
import { claimFolder } from '../../embedded/dev-socket.js';
import { type Sandbox, startSandbox } from '../../embedded/sandbox.js';
import { watchConfig } from '../../embedded/watch-config.js';
import { errorText } from '../../errors/error-text.js';
import { createHttpServer, listen } from '../../worker/http.js';
import { readSettings } from '../../worker/settings.js';
import { serveWebhooks } from '../../worker/webhooks/serve-webhooks.js';
import { jsonLog, readableLog } from '../logs.js';
import type { GlobalOptions } from '../options.js';
import { globalOptions } from '../options.js';
import { shutdownSignal, whenAborted } from '../shutdown.js';

export function define(command: Command): void {
  command
    .option('--reset', 'delete the embedded database and its queue first')
    .action(({ reset = false }: { reset?: boolean }) => develop(globalOptions(command), reset));
}

async function develop({ config: configDir, json }: GlobalOptions, reset: boolean): Promise<void> {
  const settings = readSettings(process.env);
  const log = (json ? jsonLog : readableLog)(settings.logLevel ?? 'debug');
  const shutdown = shutdownSignal(log, settings.drainMs);
  const config = await loadConfig(configDir, process.env);

  if (settings.databaseUrl || settings.brokerUrl) {
    log.warn('`dev` ignores DATABASE_URL and BROKER_URL, but other commands use them. Unset both to reach this `dev`');
  }

  const folder = devFolder(configDir, settings);
  const dataDir = join(folder, 'postgres');
  let serve: (sandbox: Sandbox) => void = () => {};
  const serving = new Promise<Sandbox>((resolve) => (serve = resolve));
  const socket = await claimFolder(
    folder,
    serving.then(({ admin }) => admin),
  );

  let sandbox: Sandbox | undefined;
  const server = createHttpServer(() => sandbox);
  const installation: Installation = {
    config: async () => (await serving).installation.config(),
    database: async () => (await serving).installation.database(),
    transport: async () => (await serving).installation.transport(),
  };
  serveWebhooks(server, installation, log);
  serveAdmin(server, {
    ...settings,
    installation,
    log,
    bodyBytes: config.settings.limits.bodyBytes,
    isLoopbackOnly: true,
  });

  try {
    const address = await listen(server, settings);
    log.info({ folder }, 'Starting the embedded database');
    if (reset) await rm(dataDir, { recursive: true, force: true });

    const started = await startSandbox({
      config,
      log,
      dataDir,
      schema: settings.schema,
      batchSize: settings.batchSize,
    });
    sandbox = started;
    serve(started);

    const stopWatching = watchConfig(configDir, () => reload(started, configDir, log));
    log.info({ address }, 'Running, with the console at this address. Send messages with `rowgate publish TYPE FILE`');
    await whenAborted(shutdown);
    await stopWatching();
  } finally {
    await sandbox?.stop();
    await server.close();
    socket.close();
  }
}

async function reload(sandbox: Sandbox, configDir: string, log: Logger): Promise<void> {
  try {
    await sandbox.reload(await loadConfig(configDir, process.env));
    log.info('Reloaded the definitions');
  } catch (error) {
    log.error({ reason: errorText(error) }, 'The previous definitions stay in use');
  }
}
