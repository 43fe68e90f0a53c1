import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CLI_PATH, environment, runCli } from '../support/rowgate.js';
import { describeWith } from '../support/servers.js';
import { createSite, type SiteOptions } from '../support/site.js';
import { until } from '../support/wait.js';

const TYPE = {
  type: 't',
  source: { format: 'csv', fields: { n: 'integer' } },
  checks: [{ name: 'once', unique: ['n'] }],
  steps: [{ name: 'add', insert: 'numbers', set: { n: 'n', origin: '$message.name' } }],
};

/** A site whose commands have a temporary folder of their own. */
async function setUp(options: SiteOptions = {}) {
  const site = await createSite({ schema: 'create table numbers (n int, origin text)', types: [TYPE], ...options });
  onTestFinished(() => site.remove());

  const TMPDIR = join(site.dir, 'tmp');
  await mkdir(TMPDIR);
  return { site, env: { ...site.env, TMPDIR }, leftOver: () => readdir(TMPDIR) };
}

describeWith(['postgres'], 'run', () => {
  test('"-" loads standard input, also where it is read twice, and leaves no copy', async () => {
    const { site, env, leftOver } = await setUp();
    const { stdout } = await site.cli(['run', 't', '-'], { input: 'n\n1\n2\n2\n', env });

    expect(stdout).toContain('1 row loaded, 2 rejected');
    expect(await site.rows('select n, origin from numbers')).toEqual([['1', 'stdin']]);
    expect(await leftOver()).toEqual([]);
  });

  test('JSON Lines on standard input, which has no name to change, point to the setting', async () => {
    const { site, env } = await setUp({ types: [{ ...TYPE, source: { fields: { n: 'integer' } } }] });
    const { stdout } = await site.cli(['run', 't', '-'], { input: '{"n":1}\n{"n":2}\n', env });

    expect(stdout).toContain('set source.format: jsonl');
  });

  test.for(['SIGINT', 'SIGHUP'] as const)('the copy of standard input is private, and goes at %s', async (signal) => {
    const { site, env, leftOver } = await setUp();
    const child = spawn(process.execPath, [CLI_PATH, 'run', 't', '-'], { cwd: site.dir, env: environment(env) });
    onTestFinished(() => void child.kill('SIGKILL'));

    const folder = await until('the copy has a folder', async () => (await leftOver())[0]);
    await until('the copy has begun', async () => (await readdir(join(env.TMPDIR, folder))).length > 0);
    expect((await stat(join(env.TMPDIR, folder))).mode & 0o077).toBe(0);

    child.kill(signal);
    await once(child, 'exit');
    expect(await leftOver()).toEqual([]);
  });

  test.runIf(process.platform === 'linux')('a kill leaves nothing of standard input', async () => {
    const { site, env, leftOver } = await setUp();
    const child = spawn(process.execPath, [CLI_PATH, 'run', 't', '-'], { cwd: site.dir, env: environment(env) });
    onTestFinished(() => void child.kill('SIGKILL'));
    child.stdin.write('n\n1\n');

    const folder = await until('the copy has a folder', async () => (await leftOver())[0]);
    const copy = () => readFile(join(env.TMPDIR, folder, 'stdin'), 'utf8').catch(() => '');
    await until('the rows have been copied', async () => (await copy()) === 'n\n1\n');

    child.kill('SIGKILL');
    await once(child, 'exit');
    expect(await copy()).toBe('');
  });
});

describeWith(['postgres', 'redis'], 'publish', () => {
  const lines = (count: number, padding = '') => `{"padding":"${padding}"}\n`.repeat(count);

  test('a long input is sent whole with its ids listed, or not at all', async () => {
    const { site, env, leftOver } = await setUp({ broker: 'bullmq' });

    const refused = await site.cli(['publish', 't'], { input: `${lines(4001)}{`, env });
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('Standard input:4002 ') });
    expect(await site.waiting('t')).toBe(0);

    const { stdout } = await site.cli(['publish', 't', '--json'], { input: lines(4001, 'é'), env });
    expect(new Set(JSON.parse(stdout).ids).size).toBe(4001);
    expect([await site.waiting('t'), await leftOver()]).toEqual([4001, []]);
  });

  test('an input that is larger than the heap is checked to its end', async () => {
    const { site, env } = await setUp();
    const input = `${lines(80_000, 'x'.repeat(1000))}{`;
    const result = await runCli(['publish', 't'], { cwd: site.dir, env, input, nodeArgs: ['--max-old-space-size=48'] });

    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('Standard input:80001 ') });
  });
});
