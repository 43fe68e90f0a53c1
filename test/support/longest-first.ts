import { BaseSequencer, type TestSpecification } from 'vitest/node';

const LONGEST = [
  'package/install',
  'upgrade/upgrade',
  'worker/worker',
  'worker/outages',
  'transports/recovery',
  'workflow/take-over',
  'worker/poison',
  'console/console',
  'workflow/commands',
  'worker/ordered',
  'worker/installations',
  'pipeline/model/same-as-one-at-a-time',
  'telemetry/metrics',
  'embedded/dev',
  'docs/tutorial',
  'embedded/demo',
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
