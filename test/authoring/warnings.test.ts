import { expect, test } from 'vitest';
import { warningsOf } from '../../src/authoring/warnings.js';
import { parseType } from '../../src/definition/parse-type.js';

function warnings(steps: readonly object[], keys: object = {}): string[] {
  const type = { type: 't', source: { fields: { k: 'text', items: { list: 'text' } } }, steps, ...keys };
  return warningsOf(parseType(JSON.stringify(type))).map(({ message }) => message);
}

const seek = (name: string, keys: object = {}) => ({ name, seek: 'a', match: { k: 'k' }, ...keys });
const insert = (name: string, keys: object = {}) => ({ name, insert: 'a', set: { k: 'k' }, ...keys });
const about = (text: string) => [expect.stringContaining(text)];

test('a step that every outcome jumps over is unreachable, unless a "when" leads to it', () => {
  const jump = { on: { one: { goto: 'last' } } };

  expect(warnings([insert('first', jump), seek('lost'), seek('last')])).toEqual(about('reach step "lost"'));
  expect(warnings([insert('first', { ...jump, when: "k = 'x'" }), seek('kept'), seek('last')])).toEqual([]);
  expect(warnings([seek('first', jump), seek('kept'), seek('last')])).toEqual([]);
  expect(
    warnings([seek('from', { when: "GOTOSTEP('kept')" }), insert('on', jump), seek('kept'), seek('last')]),
  ).toEqual([]);
});

test('reading a later step, or one on another branch, is warned of', () => {
  const reader = insert('reader', { set: { k: '$other.k' } });
  const fork = seek('fork', { on: { zero: { goto: 'reader' } } });

  expect(warnings([reader, seek('other')])).toEqual(about('"reader" reads $other'));
  expect(warnings([fork, seek('other', { on: { success: { then: 'nextRow' } } }), reader])).toEqual(about('$other'));
  expect(warnings([fork, seek('other'), reader])).toEqual([]);
});

test('a backward jump makes a later step readable, and the next element of a loop does not', () => {
  const steps = [insert('reader', { set: { k: '$other.k' } }), seek('other', { on: { one: { goto: 'reader' } } })];
  const loop = { name: 'each', forEach: 'items', steps: [steps[0], seek('other')] };

  expect(warnings(steps, { loops: { max: 3 } })).toEqual([]);
  expect(warnings([loop])).toEqual(about('$other'));
  expect(warnings([{ ...loop, steps: [seek('other')] }, steps[0] as object])).toEqual([]);
});

test('a log text may read its own step, and a variable counts as what it reads', () => {
  expect(warnings([insert('add', { on: { failure: { log: '{ERRORMSG($add)}' } } })])).toEqual([]);
  expect(warnings([insert('add', { set: { k: '$$v' } }), seek('find')], { variables: { v: '$find.k' } })).toHaveLength(
    1,
  );
});

test('a commit between a seek and a write to its table is warned of', () => {
  const audit = { name: 'audit', insert: 'b', set: { k: 'k' } };
  const commits = { ...audit, on: { one: { transaction: 'commit' } } };

  expect(warnings([seek('find'), commits, insert('add')])).toEqual(about('"audit" commits between'));
  expect(warnings([seek('find'), audit, insert('add')], { commit: 'step' })).toEqual(about('"audit" commits'));
  expect(warnings([seek('find'), insert('add'), audit], { commit: 'step' })).toEqual([]);
  expect(warnings([commits, seek('find'), insert('add')])).toEqual([]);
});

test('an ordered type that retries for a row which it adds itself is warned of', () => {
  const add = insert('add', { when: "k = 'new'" });
  const waits = seek('find', { on: { zero: { endJob: 'retry' } } });
  const steers = seek('steer', { when: "IF(ROWCOUNT($find) = 0, ENDJOB('retry'), TRUE)" });

  expect(warnings([add, waits], { key: 'k' })).toEqual(about('waits behind this one'));
  expect(warnings([add, seek('find'), steers], { key: 'k' })).toEqual(about('"steer" retries'));
  expect(warnings([add, waits])).toEqual([]);
  expect(warnings([{ ...add, insert: 'b' }, waits], { key: 'k' })).toEqual([]);
});
