import { GCProfiler } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { collectAfterBatch } from '../../src/pipeline/garbage.js';

async function collectionsAfter(batchSize: number) {
  const profiler = new GCProfiler();
  profiler.start();
  await collectAfterBatch(batchSize);
  return profiler.stop().statistics.map(({ gcType }) => gcType);
}

test('young garbage is collected after a large batch, and not after a small one', async () => {
  expect(await collectionsAfter(1000)).toContain('Scavenge');
  expect(await collectionsAfter(10)).toEqual([]);
});

test("the program's own scripts get no global function from it", async () => {
  await collectAfterBatch(1000);
  expect(runInNewContext('typeof gc')).toBe('undefined');
});
