import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { BusyPoller } from '../../src/pipeline/busy-poller.js';

let now = 0;
let turns: (() => void)[] = [];

beforeEach(() => {
  turns = [];
  vi.spyOn(performance, 'now').mockImplementation(() => now);
  vi.stubGlobal('setImmediate', (turn: () => void) => turns.push(turn));
});

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllGlobals();
});

function runTransactions(gapsMs: number[]) {
  const poller = new BusyPoller();
  for (const gap of gapsMs) {
    now += gap;
    poller.noteTransaction();
  }
}

test('the thread sleeps between transactions that are slow or far apart', () => {
  runTransactions([5, 5, 5]);
  expect(turns).toHaveLength(0);
});

test('it stays awake amid quick transactions, and sleeps again once they stop', () => {
  runTransactions([0.5, 0.5, 0.5]);
  turns.pop()?.();
  expect(turns).toHaveLength(1);

  now += 5;
  turns.pop()?.();
  expect(turns).toHaveLength(0);
});
