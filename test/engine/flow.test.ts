import { describe, expect, test } from 'vitest';
import { resultOf } from '../../src/engine/job-result.js';
import { TimedOut } from '../../src/engine/requests.js';
import { ValueError } from '../../src/values/value.js';
import { runRow, typeWith } from './run-row.js';

const first = { name: 'first', insert: 'item', set: { k: 'k' } };
const find = { name: 'find', seek: 'item', match: { k: 'k' } };
const last = { name: 'last', insert: 'item', set: { k: 'k' } };
const refused = new ValueError('refused', '23514');

describe('outcomes that are not configured', () => {
  test('a failure rolls the row back and rejects it', async () => {
    const { did, row } = await runRow(typeWith([first, find, last]), { answers: { find: refused } });
    expect(did).toEqual(['insert first', 'find find', 'rollback']);
    expect(row.errors).toMatchObject([{ step: 'find', code: '23514', message: 'refused' }]);
    expect(resultOf([row])).toMatchObject({ status: 'failed', reason: 'Row 1 was rejected: refused', ended: false });
  });

  test.each([
    [0, ['find:zero', 'last:one']],
    [1, ['find:one', 'last:one']],
    [2, ['find:many']],
  ])('a seek that finds %i rows takes the path %j', async (count, path) => {
    expect((await runRow(typeWith([find, last]), { answers: { find: Array(count).fill({}) } })).path).toEqual(path);
  });

  test('an update that matches nothing rejects the row', async () => {
    const change = { name: 'change', update: 'item', match: { k: 'k' }, set: { v: 'v' } };
    const { did, errors } = await runRow(typeWith([first, change]), { answers: { change: [] } });
    expect(did.at(-1)).toBe('rollback');
    expect(errors).toEqual(['Step "change" updated no row in item.']);
  });

  test('a row whose field does not fit runs no step', async () => {
    const { did, errors } = await runRow(typeWith([first]), { data: { v: 'x' } });
    expect(did).toEqual([]);
    expect(errors[0]).toContain('"v"');
  });
});

describe('actions', () => {
  test.each([
    ['success', 'commit', true],
    ['retry', 'rollback', false],
    ['failed', 'rollback', false],
    ['disable', 'rollback', false],
  ])('endJob: %s ends in a %s', async (status, transaction, finished) => {
    const { did, end, row } = await runRow(typeWith([first, { ...find, on: { one: { endJob: status } } }, last]));
    expect(did).toEqual(['insert first', 'find find', transaction]);
    expect([end, row.finished]).toEqual([status, finished]);
  });

  test('a row that logs and is to be retried is not rejected', async () => {
    const { row, errors } = await runRow(
      typeWith([{ ...find, on: { one: { endJob: 'retry', log: 'Wait for {k}' } } }]),
    );
    expect([errors, row.rejected]).toEqual([['Wait for a'], false]);
  });

  test('a log text that fails still logs the outcome', async () => {
    const { errors } = await runRow(typeWith([{ ...find, on: { one: { log: '{1 / 0}' } } }]));
    expect(errors[0]).toMatch(/found one row.*log text failed/);
  });

  test('a rollback empties what was written, and keeps seeks and the step functions', async () => {
    const undo = { ...last, name: 'undo', on: { one: { transaction: 'rollback' } } };
    const report = { ...last, set: { k: "$first.k & '/' & $find.k & '/' & ROWCOUNT($first)" } };
    const answers = { first: [{ k: 'written' }], find: [{ k: 'found' }] };
    expect((await runRow(typeWith([first, find, undo, report]), { answers })).written.at(-1)).toEqual({
      k: '/found/1',
    });
  });

  test('a row that jumps back too often fails its job and is undone', async () => {
    const { path, end, did } = await runRow(
      typeWith([{ ...first, on: { one: { goto: 'first' } } }], { loops: { max: 2 } }),
    );
    expect([path.length, end, did.at(-1)]).toEqual([3, 'failed', 'rollback']);
  });

  test('a timeout is a retry, whatever the step does on failure', async () => {
    const steps = [first, { ...find, on: { failure: { then: 'continue', log: false } } }, last];
    const { end, did } = await runRow(typeWith(steps), { answers: { find: new TimedOut('slow') } });
    expect([end, did.at(-1)]).toEqual(['retry', 'rollback']);
  });
});

describe('commit levels', () => {
  test.each([
    ['step', ['insert first', 'commit', 'insert last', 'commit']],
    ['row', ['insert first', 'insert last', 'commit']],
  ])('commit: %s', async (commit, expected) => {
    expect((await runRow(typeWith([first, last], { commit }))).did).toEqual(expected);
  });

  test('with commit: message, an error that the row goes on from still undoes the job', async () => {
    const steps = [{ ...first, on: { one: { log: true, then: 'continue' } } }, last];
    const { did, end } = await runRow(typeWith(steps, { commit: 'message' }));
    expect([did, end]).toEqual([['insert first', 'insert last', 'rollback'], 'failed']);
  });
});

describe('a formula before a step', () => {
  test.each([
    ['FALSE', ['first:one', 'last:one'], 'commit', [], undefined],
    ['NULL', ['first:one', 'last:one'], 'commit', [], undefined],
    ['GOTOSTEP(3)', ['first:one', 'last:one'], 'commit', [], undefined],
    ['GOTONEXTROW()', ['first:one'], 'commit', [], undefined],
    ["FAILSTEP('no')", ['first:one', 'find:failure'], 'rollback', ['no'], undefined],
    ["FAILROW('no')", ['first:one'], 'rollback', ['no'], undefined],
    ["ENDJOB('success')", ['first:one'], 'commit', [], 'success'],
    ["ENDJOB('retry', 'later')", ['first:one'], 'rollback', [], 'retry'],
  ])('%s', async (when, path, transaction, errors, end) => {
    const ran = await runRow(typeWith([first, { ...find, when }, last]));
    expect([ran.path, ran.did.at(-1), ran.errors, ran.end]).toEqual([path, transaction, errors, end]);
  });
});

describe('forEach', () => {
  const data = { items: ['a', 'b', 'c'] };
  const loop = (steps) => ({ name: 'each', forEach: 'items', as: 'item', index: 'place', steps });
  const byItem = { name: 'find', seek: 'item', match: { k: 'item' } };
  const missesB = { find: ({ match }) => (match[0] === 'b' ? [] : [{ k: match[0] }]) };

  test('nextItem goes on with the next element', async () => {
    const steps = [
      loop([
        { ...byItem, on: { zero: { then: 'nextItem' } } },
        { ...last, set: { k: 'item & place' } },
      ]),
    ];
    const { written, path } = await runRow(typeWith(steps), { data, answers: missesB });
    expect([written, path.at(-1)]).toEqual([[{ k: 'a1' }, { k: 'c3' }], 'each:many']);
  });

  test('nextRow leaves the loop and the row', async () => {
    const steps = [loop([{ ...byItem, on: { zero: { then: 'nextRow' } } }]), last];
    expect((await runRow(typeWith(steps), { data, answers: missesB })).path).toEqual(['find:one', 'find:zero']);
  });

  test("an element does not see the last element's steps", async () => {
    const jump = { ...byItem, name: 'jump', on: { zero: { goto: 'last' } } };
    const steps = [loop([jump, byItem, { ...last, set: { k: '$find.k' } }])];
    const { written } = await runRow(typeWith(steps), { data, answers: { ...missesB, jump: missesB.find } });
    expect(written).toEqual([{ k: 'a' }, { k: null }, { k: 'c' }]);
  });
});

test.each([
  [{ when: 'FAILROW(k)' }, 'The formula before step "look" rejected the row.'],
  [{ when: 'FAILSTEP(k)' }, 'The formula before step "look" failed it.'],
  [{ when: "ENDJOB('failed', k)" }, 'The formula before step "look" ended the job with failed.'],
  [{ on: { one: { log: '{k}' } } }, 'Step "look" found one row in item.'],
])('a text that comes out empty in %j still leaves a reason', async (keys, reason) => {
  const { row, errors } = await runRow(typeWith([{ name: 'look', seek: 'item', ...keys }]), { data: { v: 1 } });
  expect(errors[0] ?? row.jobEnd?.reason).toBe(reason);
});
