import { expect, test } from 'vitest';
import { Chore } from '../../src/worker/chore.js';

const HOUR_MS = 3_600_000;

test('paced work runs at once the first time, and then neither during a run nor within its pause', async () => {
  let runs = 0;
  const chore = new Chore(async () => {
    if (++runs === 1) chore.requestIfRested(0);
  });

  async function runsAfterRequest(pauseMs: number): Promise<number> {
    chore.requestIfRested(pauseMs);
    await chore.idle();
    return runs;
  }

  expect(await runsAfterRequest(HOUR_MS)).toBe(1);
  expect(await runsAfterRequest(HOUR_MS)).toBe(1);
  expect(await runsAfterRequest(0)).toBe(2);
});
