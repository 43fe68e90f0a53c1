import { once } from 'node:events';
import { run } from 'graphile-worker';
import type { Message } from '../workloads/workload.js';
import { openApplier } from './apply.js';
import { quietLogger } from './quiet-logger.js';
import { readSettings } from './settings.js';

const settings = readSettings();
const applier = openApplier(settings);

const runner = await run({
  connectionString: settings.databaseUrl,
  concurrency: settings.concurrency,
  logger: quietLogger,
  noHandleSignals: true,
  preset: { worker: { localQueue: { size: 500 }, completeJobBatchDelay: 50, failJobBatchDelay: 50 } },
  taskList: {
    handle(payload) {
      const { id, body } = payload as Message;
      return applier.apply(id, body);
    },
  },
});

await once(process, 'SIGTERM');
await runner.stop();
await applier.close();
