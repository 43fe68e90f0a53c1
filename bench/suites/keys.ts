import { drain } from '../measure/drain.js';
import { medianRatio } from '../measure/statistics.js';
import { withTrial } from '../measure/trial.js';
import { printDrain } from '../report.js';
import { rowgate } from '../sides/rowgate.js';
import { type Context, type Measurement, ratioAtMost, type Suite } from '../suite.js';
import { everyPartition, inetKey, partitions, plainKey } from '../workloads/meters.js';
import type { Workload } from '../workloads/workload.js';

/** Enough that opening and planning the partitions, which a connection does once, is a small part. */
const MESSAGES = 160_000;

/** What an update costs Postgres by the kind of its key, against integers in one table. */
export const keys: Suite = {
  name: 'keys',
  measurements: [
    againstPlainKey(inetKey, 2),
    againstPlainKey(partitions, 2),
    // With no partition key to go by, any client's lookup visits every partition, so this has no target.
    againstPlainKey(everyPartition),
  ],
};

function againstPlainKey(workload: Workload, most?: number): Measurement {
  return {
    name: workload.name,
    async measure(context) {
      const seconds: number[] = [];
      const plainSeconds: number[] = [];
      for (let run = 0; run < context.options.runs; run++) {
        plainSeconds.push(await postgresSeconds(context, plainKey));
        seconds.push(await postgresSeconds(context, workload));
      }

      const what = `${workload.name}: Postgres CPU to that of a plain key`;
      const ratio = medianRatio(seconds, plainSeconds);
      return [most ? ratioAtMost(what, ratio, most) : { what, figure: `${ratio.toFixed(2)}x` }];
    },
  };
}

async function postgresSeconds(context: Context, workload: Workload): Promise<number> {
  const backlog = workload.backlog(context.options.messages ?? MESSAGES);
  const result = await withTrial(context, { side: rowgate, workload }, (trial) => drain(trial, backlog));
  printDrain(workload.name, result);
  return result.cpuSeconds.Postgres ?? Number.NaN;
}
