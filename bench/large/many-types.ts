import { BROKERS } from '../../test/support/producer.js';
import { checkRows } from '../measure/check-result.js';
import { withSite } from '../measure/with-site.js';
import type { Context, Finding } from '../suite.js';
import { Stopwatch } from './stopwatch.js';

const NAMES = Array.from({ length: 200 }, (_, index) => `type_${index}`);

export async function manyTypes(context: Context): Promise<Finding[]> {
  const schema = NAMES.map((name) => `create table ${name} (name text primary key);`).join('\n');
  const types = NAMES.map((name) => ({
    type: name,
    source: { fields: { name: 'text' } },
    steps: [{ name: 'add', insert: name, set: { name: 'name' } }],
  }));
  const findings: Finding[] = [];

  for (const broker of BROKERS) {
    await withSite(context, { broker, schema, types }, async (site) => {
      const watch = new Stopwatch(`many-types on ${broker}`, site);
      const worker = await site.startWorker({ ready: false });
      await watch.time('200 new queues until ready', 10, () => worker.untilReady());

      await watch.reach('a message each', 10, { status: 'succeeded', count: NAMES.length }, async () => {
        for (const name of NAMES) await site.publish(name, [{ id: name, body: { name } }]);
      });
      await watch.command('status', 3);
      await watch.time('/metrics', 1, async () => (await fetch(`${worker.url}/metrics`)).text());
      watch.notePeak(worker);
      await watch.time('stop', 3, () => worker.stop());

      const query = NAMES.map((name) => `table ${name}`).join(' union all ');
      await checkRows(site, 'rowgate', [{ query, rows: NAMES.map((name) => [name]) }]);
      findings.push(...watch.findings);
    });
  }
  return findings;
}
