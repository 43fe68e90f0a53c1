import { GCProfiler } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, onTestFinished, test, vi } from 'vitest';
import { YoungGeneration } from '../../src/pipeline/garbage.js';

async function collectionsAfter(batchSize: number) {
  const profiler = new GCProfiler();
  profiler.start();
  await new YoungGeneration().collectAfterBatch(batchSize, performance.now());
  return profiler.stop().statistics.map(({ gcType }) => gcType);
}

test('young garbage is collected after a large batch, and not after a small one', async () => {
  expect(await collectionsAfter(1000)).toContain('Scavenge');
  expect(await collectionsAfter(10)).toEqual([]);
});

test("the program's own scripts get no global function from it", async () => {
  await new YoungGeneration().collectAfterBatch(1000, performance.now());
  expect(runInNewContext('typeof gc')).toBe('undefined');
});

test('quick batches shrink while collections fall within them, but not without end, and slow ones are left alone', async () => {
  const young = new YoungGeneration();
  const now = vi.spyOn(performance, 'now');
  onTestFinished(() => now.mockRestore());

  /** Its garbage is several times what the young generation holds. */
  async function fittingAfter(size: number, ms: number): Promise<number> {
    now.mockReset();
    const startedAt = performance.now();
    let last: unknown;
    for (let count = 0; count < 20_000; count++) last = [new Array(1000).fill(count), typeof last];

    now.mockReturnValue(startedAt + ms);
    await young.collectAfterBatch(size, startedAt);
    return young.fitting;
  }

  await young.collectAfterBatch(1000, performance.now());
  expect(await fittingAfter(1000, 30)).toBe(800);
  expect(await fittingAfter(640, 30)).toBe(600);
  expect(await fittingAfter(1000, 300)).toBe(Number.POSITIVE_INFINITY);
});
