import { createSite, type Site } from '../../test/support/site.js';
import { medianRatio } from '../measure/statistics.js';
import { printRun } from '../report.js';
import { type Context, type Finding, ratio, type Suite } from '../suite.js';

const TASKS = 1000;
const GROWTH = 4;
const STATEMENT = 'insert into trail default values';

interface Shape {
  readonly name: string;
  readonly atOnce: number;
  after(index: number): string;
}

const SHAPES: readonly Shape[] = [
  { name: 'chain', atOnce: 1, after: (index) => (index === 0 ? 'start' : `t${index - 1}`) },
  { name: 'fan', atOnce: 4, after: () => 'start' },
];

export const workflows: Suite = {
  name: 'workflows',
  measurements: SHAPES.map((shape) => ({ name: `task-${shape.name}`, measure: (context) => measure(context, shape) })),
};

async function measure({ options, servers }: Context, shape: Shape): Promise<Finding[]> {
  const postgres = (await servers.get('postgres')).url;
  const site = await createSite({ schema: 'create table trail (n serial)', servers: { postgres } });
  const times = { direct: [] as number[], some: [] as number[], more: [] as number[] };

  try {
    for (let run = 0; run < options.runs; run++) {
      const direct = await commitDirectly(site, shape);
      const some = await runWorkflow(site, shape, TASKS);
      const more = await runWorkflow(site, shape, TASKS * GROWTH);

      const figures = [direct, some, more].map((ms) => `${ms.toFixed(0)} ms`);
      printRun(
        shape.name,
        `direct ${figures[0]}, workflow ${figures[1]}, with ${GROWTH} times the tasks ${figures[2]}`,
      );
      times.direct.push(direct);
      times.some.push(some);
      times.more.push(more / GROWTH);
    }
  } finally {
    await site.remove();
  }

  return [
    ratio(`${shape.name} of ${TASKS} tasks: time to direct commits`, medianRatio(times.some, times.direct)),
    ratio(`${shape.name}: time per task at ${GROWTH} times the size`, medianRatio(times.more, times.some)),
  ];
}

/** Each statement commits by itself, on as many connections as the workflow has tasks at once. */
async function commitDirectly(site: Site, { atOnce }: Shape): Promise<number> {
  async function commit(count: number): Promise<void> {
    const lanes = Array.from({ length: atOnce }, async () => {
      for (let done = 0; done < count / atOnce; done++) await site.sql(STATEMENT);
    });
    await Promise.all(lanes);
  }

  await commit(atOnce);
  const startedAt = performance.now();
  await commit(TASKS);
  return performance.now() - startedAt;
}

/** From the start of the run to its end, in a fresh process. Reading the definition comes before that. */
async function runWorkflow(site: Site, shape: Shape, count: number): Promise<number> {
  const tasks = Array.from({ length: count }, (_, n) => ({ name: `t${n}`, sql: STATEMENT, after: [shape.after(n)] }));
  await site.write('config/workflows/w.yaml', JSON.stringify({ workflow: 'w', maxConcurrent: shape.atOnce, tasks }));
  await site.sql('truncate trail');

  const { code, stdout, stderr } = await site.cli(['run', 'w', '--json']);
  const rows = Number(await site.rows('select count(*) from trail'));
  if (code !== 0 || rows !== count) throw new Error(`The run left ${rows} of ${count} rows. ${stderr}`);

  const { startedAt, endedAt } = JSON.parse(stdout);
  return Date.parse(endedAt) - Date.parse(startedAt);
}
