import { expect, test } from 'vitest';
import { CoalescedTask } from '../../src/util/coalesced-task.js';

const HOUR_MS = 3_600_000;

test('paced work runs at once the first time, and then neither during a run nor within its pause', async () => {
  let runs = 0;
  const task = new CoalescedTask(async () => {
    if (++runs === 1) task.requestIfRested(0);
  });

  async function runsAfterRequest(pauseMs: number): Promise<number> {
    task.requestIfRested(pauseMs);
    await task.idle();
    return runs;
  }

  expect(await runsAfterRequest(HOUR_MS)).toBe(1);
  expect(await runsAfterRequest(HOUR_MS)).toBe(1);
  expect(await runsAfterRequest(0)).toBe(2);
});
