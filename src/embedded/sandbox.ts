import type { Installation } from '../admin/installation.js';
import { type Admin, createAdmin } from '../admin/operations.js';
import type { Config } from '../definition/config.js';
import type { Database } from '../postgres/database.js';
import { checkDestinations } from '../worker/check-destinations.js';
import type { WorkerSetup } from '../worker/worker.js';
import { launchWorker, type Worker } from '../worker/worker.js';
import { applySchema, openProjectDatabase } from './apply-schema.js';
import { openEmbeddedTransport } from './embedded-transport.js';

interface SandboxOptions extends Pick<WorkerSetup, 'config' | 'log' | 'batchSize'> {
  readonly schema: string;
  /** With none, nothing outlives the process. */
  readonly dataDir?: string;
}

/** A database, a queue and a worker, all in this process. `stop` closes all three. */
export interface Sandbox extends Worker {
  readonly db: Database;
  readonly admin: Admin;
  readonly installation: Installation;
  /** Goes on with other definitions. If their schema cannot be applied, the present ones stay. */
  reload(config: Config): Promise<void>;
}

export async function startSandbox(options: SandboxOptions): Promise<Sandbox> {
  checkDestinations(options.config, 'embedded');
  const { db, close } = await openProjectDatabase(options.config, options);
  let { config } = options;

  const transport = await openEmbeddedTransport(db, db.schema);
  let worker = launchWorker({ ...options, db, transport });
  const installation = { config: async () => config, database: async () => db, transport: async () => transport };

  return {
    db,
    installation,
    admin: createAdmin(installation),
    problems: () => worker.problems(),
    metrics: () => worker.metrics(),
    async reload(next) {
      checkDestinations(next, 'embedded');
      await applySchema(db, next, options.log);
      await worker.stop();
      config = next;
      worker = launchWorker({ ...options, config, db, transport });
    },
    async stop() {
      await worker.stop();
      await transport.close();
      await close();
    },
  };
}
