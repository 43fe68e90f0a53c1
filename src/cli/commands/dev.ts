import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Command } from 'commander';
import type { Logger } from 'pino';
import { serveAdmin } from '../../admin/http/serve-admin.js';
import type { Installation } from '../../admin/installation.js';
import { loadConfig } from '../../definition/load.js';
import { serveDesigner } from '../../designer/routes.js';
import { claimFolder, devFolder } from '../../embedded/dev-socket.js';
import { type Sandbox, startSandbox } from '../../embedded/sandbox.js';
import { type ConfigWatch, watchConfig } from '../../embedded/watch-config.js';
import { errorText } from '../../errors/error-text.js';
import { Conflict } from '../../errors/usage-error.js';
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
  let watch: ConfigWatch | undefined;
  let reloadFault: unknown;

  async function reloadNow(): Promise<void> {
    await serving;
    await watch?.flush();
    if (reloadFault) throw new Conflict(errorText(reloadFault));
  }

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
    moreRoutes: (api) => serveDesigner(api, installation, reloadNow),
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
    watch = watchConfig(configDir, async () => {
      reloadFault = await reload(started, configDir, log);
    });
    serve(started);

    log.info({ address }, 'Running, with the console at this address. Send messages with `rowgate publish TYPE FILE`');
    await whenAborted(shutdown);
    await watch.stop();
  } finally {
    await sandbox?.stop();
    await server.close();
    socket.close();
  }
}

/** Gives the error, if the previous definitions stay. */
async function reload(sandbox: Sandbox, configDir: string, log: Logger): Promise<unknown> {
  try {
    await sandbox.reload(await loadConfig(configDir, process.env));
    log.info('Reloaded the definitions');
    return undefined;
  } catch (error) {
    log.error({ reason: errorText(error) }, 'The previous definitions stay in use');
    return error;
  }
}
