import { BaseSequencer, type TestSpecification } from 'vitest/node';

const LONGEST = [
  'package/install',
  'pipeline/model/same-as-one-at-a-time',
  'worker/worker',
  'console/designer',
  'worker/poison',
  'console/console',
  'upgrade/upgrade',
  'worker/deploys',
  'transports/rabbitmq-configured',
  'transports/bullmq-results',
  'worker/retry-watch',
  'transports/recovery',
  'worker/ordered',
  'workflow/commands',
  'worker/outages',
  'postgres/failover',
  'telemetry/metrics',
  'docs/tutorial',
  'workflow/take-over',
  'embedded/dev',
  'embedded/demo',
  'worker/installations',
];

function rankOf({ moduleId }: TestSpecification): number {
  const rank = LONGEST.findIndex((name) => moduleId.endsWith(`/test/${name}.test.ts`));
  return rank === -1 ? LONGEST.length : rank;
}

/** In a fresh clone Vitest goes by size, so a short file of long tests would start last, and then run alone. */
export class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return (await super.sort(files)).sort((a, b) => rankOf(a) - rankOf(b));
  }
}
