import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { spawnWorker } from '../support/rowgate.js';
import { eventually, trailSite, trailType } from '../worker/trail-site.js';

test('dev serves the other commands, locks its folder, reloads, and keeps its data when killed', async () => {
  const env = { DATABASE_URL: undefined };
  const site = await trailSite({ types: [trailType('t', { ifOrphan: 'failed' })], env });
  const statusOf = async () => JSON.parse((await site.cli(['status', '--json'])).stdout).types[0];

  async function startDev() {
    const dev = await spawnWorker(['dev'], { cwd: site.dir, env: site.env });
    onTestFinished(async () => void (await dev.kill()));
    await dev.untilReady();
    return dev;
  }

  const first = await startDev();
  expect((await stat(join(site.dir, '.rowgate/run'))).mode & 0o077).toBe(0);
  expect(await site.cli(['dev'])).toMatchObject({ code: 2, stderr: expect.stringContaining('Another') });
  expect(await site.cli(['enable', 'absent'])).toMatchObject({ code: 2 });

  await site.cli(['publish', 't'], { input: '{"k":"a"}' });
  await eventually(statusOf).toMatchObject({ dead: 1 });
  await first.kill();

  const second = await startDev();
  await site.write('config/types/t.yaml', 'type: t\nstepz: []\n');
  await eventually(() => second.output).toMatch(/previous definitions stay.*stepz/s);

  await site.write('config/types/t.yaml', JSON.stringify(trailType('t')));
  await eventually(() => second.output).toContain('Reloaded');

  expect((await site.cli(['dead', 'replay', '--type', 't'])).code).toBe(0);
  await eventually(statusOf).toMatchObject({ dead: 0, waiting: 0 });

  expect(second.output).not.toContain('--reset');
  await site.write('config/schema.sql', 'create table if not exists added (n int)');
  await eventually(() => second.output).toMatch(/Ran the changed schema.sql.*--reset/);
  expect(await second.stop()).toBe(0);
});
