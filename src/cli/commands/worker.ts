import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { Logger } from 'pino';
import { typeNamed } from '../../admin/installation.js';
import { loadConfig } from '../../definition/load.js';
import { openDatabase } from '../../postgres/database.js';
import { openTransport } from '../../transports/open.js';
import type { Transport } from '../../transports/transport.js';
import { errorText } from '../../worker/error-text.js';
import { createHttpServer, listen } from '../../worker/http.js';
import { readSettings, requireBrokerUrl, requireDatabaseUrl } from '../../worker/settings.js';
import { Trouble } from '../../worker/trouble.js';
import { startWorker, type Worker } from '../../worker/worker.js';
import { globalOptions } from '../global-options.js';
import { jsonLog } from '../logs.js';
import { shutdownSignal, whenAborted } from '../shutdown.js';

const MOST_CONNECTIONS = 20;
const RECONNECT_MS = 1000;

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
  const types = only?.map((name) => typeNamed(config, name)) ?? config.types;

  let worker: Worker | undefined;
  const broker = new Trouble('The broker', log);
  const server = createHttpServer({ problems: () => worker?.problems() ?? ['Starting', ...broker.problems] });
  log.info({ address: await listen(server, settings), types: types.map((type) => type.name) }, 'Starting');

  const transport = await Promise.race([reachBroker(brokerUrl, broker, log), whenAborted(shutdown)]);
  if (transport) {
    // One for each type, so that none waits for another, and one each for the poll and the outbox.
    const connections = settings.connections ?? Math.min(types.length + 2, MOST_CONNECTIONS);
    const db = openDatabase(databaseUrl, { schema: settings.schema, connections });
    worker = startWorker({ config, db, transport, log, only, batchSize: settings.batchSize });

    await whenAborted(shutdown);
    await worker.stop();
    await Promise.all([transport.close(), db.close()]);
  }

  await server.close();
  log.info('Stopped');
}

async function reachBroker(url: string, trouble: Trouble, log: Logger): Promise<Transport> {
  for (;;) {
    try {
      const transport = await openTransport(url, { log });
      trouble.clear();
      return transport;
    } catch (error) {
      trouble.report(errorText(error));
      await sleep(RECONNECT_MS);
    }
  }
}
