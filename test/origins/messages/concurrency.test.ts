import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Concurrency } from '../../../src/origins/messages/concurrency.js';

const MOST = 20;

beforeEach(() => void vi.useFakeTimers({ toFake: ['performance'] }));
afterEach(() => void vi.useRealTimers());

/** A call of 200 ms, for this share of which the thread is at work. Gives the number for the next. */
function call(concurrency: Concurrency, jobs: number, load: number) {
  vi.advanceTimersByTime(200);
  concurrency.note(jobs, 200, 200 * load, MOST);
  return concurrency.value;
}

test('a worker that is busy keeps to one connection', () => {
  expect(call(new Concurrency(), 5000, 0.55)).toBe(1);
});

test('one that is half idle tries three, and keeps them only if the rate rises', () => {
  const [gaining, losing] = [new Concurrency(), new Concurrency()];
  expect([call(gaining, 1000, 0.4), call(gaining, 2000, 0.8)]).toEqual([3, 3]);
  expect([call(losing, 1000, 0.4), call(losing, 1050, 0.5)]).toEqual([3, 1]);
});

test('one that is all but idle tries as many as its thread has room for', () => {
  expect(call(new Concurrency(), 100, 0.08)).toBe(8);
  expect(call(new Concurrency(), 100, 0)).toBe(MOST);
});

test('after so large a step has failed, it tries a small one', () => {
  const concurrency = new Concurrency();
  expect([call(concurrency, 100, 0.02), call(concurrency, 100, 0.02)]).toEqual([MOST, 1]);

  vi.advanceTimersByTime(2000);
  expect(call(concurrency, 100, 0.02)).toBe(3);
});

test('it gives up its connections where they only queue for a table, and rests before it tries again', () => {
  const concurrency = new Concurrency();
  call(concurrency, 1000, 0.4);
  concurrency.giveUp();
  expect(call(concurrency, 1000, 0.4)).toBe(1);

  vi.advanceTimersByTime(2000);
  expect(call(concurrency, 1000, 0.4)).toBe(3);
});
