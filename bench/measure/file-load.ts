import { spawn } from 'node:child_process';
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLI_PATH } from '../../test/support/rowgate.js';
import type { Site } from '../../test/support/site.js';
import type { Context } from '../suite.js';
import { TYPE } from '../workloads/workload.js';
import { peakMebibytes } from './processes.js';

const FILE = 'rows.csv';
const CHUNK_LINES = 5000;
const WATCH_MS = 50;

export interface FileLoad {
  /** From the start of the process to its end. */
  readonly seconds: number;
  readonly mebibytes: number;
}

export function csvPath(site: Site): string {
  return join(site.dir, FILE);
}

/** No value may need quotes. */
export async function writeCsv(site: Site, count: number, rowAt: (index: number) => object): Promise<void> {
  function* chunks(): Iterable<string> {
    yield `${Object.keys(rowAt(0))}\n`;

    for (let start = 0; start < count; start += CHUNK_LINES) {
      const length = Math.min(CHUNK_LINES, count - start);
      yield Array.from({ length }, (_, index) => `${Object.values(rowAt(start + index))}\n`).join('');
    }
  }
  await pipeline(chunks(), createWriteStream(csvPath(site)));
}

/** Runs `rowgate run` on the site's file, and throws unless that many rows load. */
export async function loadFile({ options }: Context, site: Site, count: number): Promise<FileLoad> {
  await site.sql('checkpoint');

  const profile = options.profile ? ['--cpu-prof', `--cpu-prof-dir=${process.cwd()}`] : [];
  const startedAt = performance.now();
  const child = spawn(process.execPath, [...profile, CLI_PATH, '--json', 'run', TYPE, FILE], {
    cwd: site.dir,
    env: { DATABASE_URL: site.database.url },
    stdio: ['ignore', 'pipe', 'inherit'],
  });

  let seconds: number | undefined;
  let mebibytes = 0;
  child.on('exit', () => {
    seconds = (performance.now() - startedAt) / 1000;
  });

  const output = text(child.stdout);
  while (seconds === undefined) {
    // A process that is ending shows no memory.
    mebibytes = peakMebibytes(child.pid as number) || mebibytes;
    await sleep(WATCH_MS);
  }

  if (JSON.parse((await output) || '{}').loaded !== count) throw new Error(`The load went wrong: ${await output}`);
  console.log(`  rowgate run: ${count} rows in ${seconds.toFixed(1)} s, ${mebibytes.toFixed(0)} MiB`);
  return { seconds, mebibytes };
}

export async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return (performance.now() - startedAt) / 1000;
}
