import { execFileSync } from 'node:child_process';
import { createPublisher } from '../../src/index.js';
import { REPOSITORY } from '../../test/support/folder.js';
import { BROKERS, openProducer, SERVER_OF } from '../../test/support/producer.js';
import { CLI_PATH } from '../../test/support/rowgate.js';
import { uniqueName } from '../../test/support/unique-name.js';
import { until } from '../../test/support/wait.js';
import { largeDefinitions } from '../large/large-definitions.js';
import { median } from '../measure/statistics.js';
import { type Context, type Finding, type Suite, under } from '../suite.js';

const PUBLISHED = 1_000_000;

function medianMs(args: readonly string[], runs: number): number {
  return median(
    Array.from({ length: runs }, () => {
      const start = performance.now();
      execFileSync(process.execPath, [CLI_PATH, ...args], { cwd: REPOSITORY });
      return performance.now() - start;
    }),
  );
}

async function commands(): Promise<Finding[]> {
  return [
    under('rowgate --help', medianMs(['--help'], 9), 300, ' ms'),
    under("rowgate test, with the example's tests", medianMs(['test'], 3) / 1000, 5, ' s'),
  ];
}

async function publishing({ servers }: Context): Promise<Finding[]> {
  const bodies = Array.from({ length: PUBLISHED }, (_, n) => ({ orderNo: `A-${n}`, amount: n / 100 }));
  const findings: Finding[] = [];

  for (const broker of BROKERS) {
    const { url: brokerUrl } = await servers.get(SERVER_OF[broker]);
    const queue = uniqueName();
    const producer = await openProducer(broker, brokerUrl);
    const publisher = await createPublisher({ brokerUrl });

    try {
      await producer.declare(queue);
      const start = performance.now();
      await publisher.publishAll(queue, bodies);
      const rate = Math.round(PUBLISHED / ((performance.now() - start) / 1000));
      await until(`the queue holds ${PUBLISHED} messages`, async () => (await producer.waiting(queue)) === PUBLISHED);
      findings.push({ what: `publishAll of ${PUBLISHED} messages on ${broker}`, figure: `${rate} a second` });
    } finally {
      await producer.remove(queue);
      await Promise.all([publisher.close(), producer.close()]);
    }
  }
  return findings;
}

export const authoring: Suite = {
  name: 'authoring',
  measurements: [
    { name: 'commands', measure: commands },
    { name: 'designer', measure: largeDefinitions },
    { name: 'publishing', measure: publishing },
  ],
};
