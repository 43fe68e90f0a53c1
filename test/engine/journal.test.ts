import { expect, test } from 'vitest';
import { journalOf, RowJournal } from '../../src/engine/journal.js';
import { ValueError } from '../../src/values/value.js';
import { runRow, typeWith } from './run-row.js';

const seek = (name, table) => ({ name, seek: table, match: { k: 'k' } });
const gate = { ...seek('gate', 'parent'), on: { zero: { endJob: 'retry' } } };

/** Runs a row until the gate retries it, and then again with the gate open. */
async function twice(type, first = {}, second = {}, data?) {
  const before = await runRow(type, { data, answers: { ...first, gate: [] } });
  const journal = journalOf(before.row);
  return { before, journal, again: await runRow(type, { data, answers: second, journal }) };
}

test('a committed write is not repeated, nor what fed it, nor an earlier seek of its table', async () => {
  const steps = [
    seek('price', 'product'),
    seek('unrelated', 'other'),
    seek('seen', 'item'),
    { name: 'add', insert: 'item', set: { k: '$price.k & $$token' } },
    gate,
    { name: 'after', insert: 'log', set: { k: '$add.k & $price.k', note: '$$token' } },
  ];
  const type = typeWith(steps, { commit: 'step', variables: { token: 'UUID()' } });
  const { before, again } = await twice(type, { price: [{ k: 'old' }], seen: [], add: [{ k: 'added ' }] });

  expect(again.did).toEqual(['find unrelated', 'find gate', 'insert after', 'commit']);
  expect(again.path).toContain('seen:zero');
  expect(again.written).toEqual([{ k: 'added old', note: (before.written[0].k as string).slice(3) }]);
});

test('an update that missed before a committed insert does not find that insert', async () => {
  const change = { name: 'change', update: 'item', match: { k: 'k' }, set: { v: 'v' }, on: { one: { goto: 'gate' } } };
  const type = typeWith([change, { name: 'add', insert: 'item', set: { k: 'k' } }, gate], { commit: 'step' });
  expect((await twice(type, { change: [] })).again.did).toEqual(['find gate']);
});

test('work that was rolled back leaves no journal', async () => {
  expect((await twice(typeWith([{ name: 'add', insert: 'item', set: { k: 'k' } }, gate]))).journal).toBeUndefined();
});

test('a step that failed is tried again, though its error fed a committed write', async () => {
  const add = { name: 'add', insert: 'item', set: { k: 'k' }, on: { failure: { then: 'continue', log: false } } };
  const type = typeWith([add, { name: 'note', insert: 'log', set: { k: 'ERRORMSG($add)' } }, gate], { commit: 'step' });
  expect((await twice(type, { add: new ValueError('no') })).again.did).toEqual(['insert add', 'commit', 'find gate']);
});

test('each element of a loop has its own record', async () => {
  const steps = [
    { name: 'each', forEach: 'items', as: 'item', steps: [{ name: 'add', insert: 'item', set: { k: 'item' } }, gate] },
  ];
  const { again } = await twice(typeWith(steps, { commit: 'step' }), {}, {}, { items: ['a', 'b'] });
  expect(again.written).toEqual([{ k: 'b' }]);
});

test('a journal says when its steps have left the definition', async () => {
  const add = { name: 'add', insert: 'item', set: { k: 'k' } };
  const type = typeWith([add, gate], { commit: 'step' });
  const recorded = new RowJournal((await twice(type)).journal as string);

  expect(recorded.misfit(type)).toBeUndefined();
  expect(recorded.misfit(typeWith([{ ...add, name: 'renamed' }]))).toContain('"add" is no longer in the definition');
  expect(recorded.misfit(typeWith([add, { ...add, name: 'more', set: { k: '$add.v' } }]))).toContain('$add.v');
});
