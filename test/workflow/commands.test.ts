import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { spawnWorker } from '../support/rowgate.js';
import { createSite, type SiteOptions } from '../support/site.js';
import { until } from '../support/wait.js';
import { JOINED, noting, TRAIL } from './support.js';

/** The embedded database takes long to start on a busy machine. */
const SLOW_START_MS = 120_000;

async function siteWith(options: SiteOptions) {
  const site = await createSite(options);
  onTestFinished(() => site.remove());
  return site;
}

test('a script runs in a thread, which a timeout ends, and a failed run is listed, shown and resumed', async () => {
  const tasks = [
    { name: 'where', script: 'where', thread: 'worker', params: { n: '$$n / 3' } },
    { name: 'spin', script: 'spin', thread: 'worker', timeout: '200ms' },
    {
      name: 'note',
      sql: 'insert into trail (what) values (:what)',
      params: { what: '$where.Result.value' },
      after: ['where'],
    },
  ];
  const site = await siteWith({
    schema: TRAIL,
    files: {
      'config/workflows/w.yaml': JSON.stringify({ workflow: 'w', variables: { n: 0 }, tasks }),
      'config/extensions.ts': `import { isMainThread } from 'node:worker_threads';
        export const scripts = { where: ({ n }) => isMainThread + ' ' + n, spin() { for (;;); } };`,
    },
  });

  expect(await site.cli(['run', 'w', '--set', 'n=1'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('runs resume 1'),
  });
  expect(await site.rows('select what from trail')).toEqual([[`false 0.${'3'.repeat(34)}`]]);
  expect((await site.cli(['runs', 'list'])).stdout).toMatch(/1 +w +FAILED +command .* more than 200 ms/);
  expect((await site.cli(['runs', 'show', '1'])).stdout).toMatch(/where +note +success +yes/);

  await site.write(
    'config/workflows/w.yaml',
    JSON.stringify({ workflow: 'w', tasks: [noting('spin'), noting('note')] }),
  );
  expect(await site.cli(['runs', 'resume', '1'])).toMatchObject({ code: 0 });
  expect(await site.rows('select what from trail where n > 1')).toEqual([['spin']]);
});

test(
  'dev runs the example workflow, a scheduled type, and a workflow that a message starts',
  async () => {
    const site = await siteWith({ env: { DATABASE_URL: undefined } });
    await cp(new URL('../../config', import.meta.url), join(site.dir, 'config'), { recursive: true });

    const log = (job: string) => ({ name: job, sql: `insert into job_log (job) values ('${job}')` });
    const counting = { name: 'c', sql: "select from job_log where job in ('a', 'b')", ...JOINED, after: ['b'] };
    const tasks = [{ ...log('a'), ...JOINED }, { ...log('b'), after: ['a'] }, counting];
    await site.write('config/workflows/w.yaml', JSON.stringify({ workflow: 'w', tasks }));
    await site.write(
      'config/types/tick.yaml',
      JSON.stringify({ type: 'tick', schedule: '* * * * * *', steps: [log('t')] }),
    );

    const dev = await spawnWorker(['dev'], { cwd: site.dir, env: site.env });
    onTestFinished(async () => void (await dev.kill()));
    await until('dev is ready', dev.isReady, SLOW_START_MS);

    const json = async (...args: string[]) => JSON.parse((await site.cli([...args, '--json'])).stdout);
    const succeeded = (workflow: string) =>
      until(
        `${workflow} succeeds`,
        async () => (await json('runs', 'list', '--workflow', workflow, '--status', 'succeeded')).runs[0],
      );

    await site.cli(['publish', 'w'], { input: '{}' });
    expect(await json('run', 'nightly')).toMatchObject({ status: 'SUCCEEDED' });
    expect(await json('run', 'orders.remind')).toMatchObject({ status: 'success' });
    expect(await succeeded('tick')).toMatchObject({ startedBy: 'schedule' });

    const { tasks: ran } = await json('runs', 'show', String((await succeeded('w')).id));
    expect(ran[2]).toMatchObject({ successRows: 2 });
    expect(await dev.stop()).toBe(0);
  },
  2 * SLOW_START_MS,
);

test('a run that no worker has taken is cancelled by command, and then resumed', async () => {
  const files = { 'config/workflows/w.yaml': JSON.stringify({ workflow: 'w', tasks: [noting('note')] }) };
  const site = await siteWith({ schema: TRAIL, files });

  expect((await site.cli(['runs', 'start', 'w'])).stdout).toContain('Run 1 is waiting');
  expect(await site.cli(['runs', 'cancel', '1'])).toMatchObject({ code: 0 });
  expect(await site.rows('select status from rowgate.workflow_runs')).toEqual([['FAILED']]);

  expect(await site.cli(['runs', 'resume', '1'])).toMatchObject({ code: 0 });
  expect(await site.rows('select what from trail')).toEqual([['note']]);
});
