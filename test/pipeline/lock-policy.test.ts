import { expect, test } from 'vitest';
import { BatchSize } from '../../src/pipeline/batch-size.js';
import { LockPolicy } from '../../src/pipeline/lock-policy.js';

const plan = { callsAmidSteps: false };
const itemsOf = (count: number) => Array.from({ length: count }, () => ({}));

/** One transaction, whose first items miss a key. */
function tryKeys(policy: LockPolicy, items: object[], misses: number) {
  policy.judgeContention(items, items.slice(0, misses));
  policy.noteMissed(items.slice(0, misses));
}

test('transactions queue for the table once a third of many items have missed their keys', () => {
  const policy = new LockPolicy(undefined);
  tryKeys(policy, itemsOf(60), 25);
  expect(policy.queuesForTables(plan)).toBe(false);

  tryKeys(policy, itemsOf(60), 25);
  expect(policy.queuesForTables(plan)).toBe(true);
});

test('one unlucky transaction among many does not send the others to the queue', () => {
  const policy = new LockPolicy(undefined);
  tryKeys(policy, itemsOf(8), 7);
  for (let count = 0; count < 10; count++) {
    tryKeys(policy, itemsOf(40), 1);
    expect(policy.queuesForTables(plan)).toBe(false);
  }
});

test('nor do a few items that miss their keys again and again', () => {
  const policy = new LockPolicy(undefined);
  const stragglers = itemsOf(10);
  for (let count = 0; count < 30; count++) tryKeys(policy, stragglers, 10);
  tryKeys(policy, itemsOf(100), 0);

  expect(policy.queuesForTables(plan)).toBe(false);
});

test('contended keys are still locked where somebody slow has the table, or where calls are made amid the steps', () => {
  const policy = new LockPolicy(undefined);
  tryKeys(policy, itemsOf(100), 100);
  expect(policy.queuesForTables({ callsAmidSteps: true })).toBe(false);

  policy.noteTableBusy();
  expect(policy.queuesForTables(plan)).toBe(false);
});

test('items count as quick only once a transaction has shown it', () => {
  const [quick, slow] = [new BatchSize(), new BatchSize()];
  expect(quick.hasQuickItems).toBe(false);

  quick.noteDone(1000, 1000, 40);
  slow.noteDone(40, 40, 90);
  expect([quick.hasQuickItems, slow.hasQuickItems]).toEqual([true, false]);

  quick.noteDone(2, 2, 10);
  expect(quick.hasQuickItems).toBe(true);
  quick.noteDone(40, 40, 200);
  expect(quick.hasQuickItems).toBe(false);
});
