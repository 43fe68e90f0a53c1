import { expect, it } from 'vitest';
import { checkResult } from '../../bench/measure/check-result.js';
import { untilSucceeded, withTrial } from '../../bench/measure/trial.js';
import { Servers } from '../../bench/servers.js';
import { handWritten } from '../../bench/sides/baselines.js';
import { withFailures as workload } from '../../bench/workloads/order-variants.js';
import { describeWith, serverUrl } from '../support/servers.js';

describeWith(['postgres', 'rabbitmq'], "the benchmark's check of a result", () => {
  it('passes what the hand-written worker leaves, and fails a wrong or repeated row', async () => {
    const context = { options: { runs: 1 }, servers: new Servers(serverUrl) };
    const backlog = workload.backlog(100);

    await withTrial(context, { side: handWritten, workload }, async (trial) => {
      await handWritten.enqueue(trial.site, backlog);
      const worker = await trial.start();
      await untilSucceeded(trial, worker, 99);
      await checkResult(trial, worker, backlog);

      await trial.site.sql(`update ledger set amount = amount + 0.01 where reference = 'R7'`);
      await expect(checkResult(trial, worker, backlog)).rejects.toThrow('left the wrong rows: found R7|');

      await trial.site.sql(`
        update ledger set amount = amount - 0.01 where reference = 'R7';
        insert into ledger select -id, reference, order_id, product_id, quantity, amount from ledger where reference = 'R8'`);
      await expect(checkResult(trial, worker, backlog)).rejects.toThrow('left the wrong rows: found R8|');
    });
  });
});
