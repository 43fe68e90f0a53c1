import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { editPagesIn, exportText } from '../../../src/cli/rejected-files.js';
import { parseType } from '../../../src/definition/parse-type.js';
import { clashOfMend } from '../../../src/origins/rejected/committed-work.js';
import { typeRow } from '../../../src/source/type-row.js';
import { workshops } from '../../checks/workshop.js';

const setUp = workshops();
const SCHEMA = 'create table kept (a text); create table stock (units int check (units > 0))';

const fields = {
  netAmount: 'text',
  units: 'integer',
  owner: { fields: { a: 'text', city: 'text' } },
  order: { fields: { lines: { list: { fields: { sku: 'text', note: 'text', parts: { list: 'text' } } } } } },
};
const ROW = {
  netAmount: '1',
  units: 0,
  extra: 'x',
  owner: { a: 'Ann', city: 'Oslo' },
  order: { lines: [{ sku: 'p', note: 'n', parts: ['u', 'v'] }] },
};

const keep = (a: string) => ({ name: 'keep', insert: 'kept', set: { a } });
const loop = (forEach: string, as: string, step: object) => ({ name: `each_${as}`, forEach, as, steps: [step] });
const typeWith = (step: object) => ({
  commit: 'step',
  source: { fields },
  variables: { outer: '$$inner', inner: 'NET_AMOUNT' },
  steps: [step, { name: 'stock', insert: 'stock', set: { units: 'units' } }],
});
const withLine = (line: object) => ({ order: { lines: [{ ...ROW.order.lines[0], ...line }] } });

// The step that commits, a change to what it read, and a change beside that.
describe.each<[string, object, object, object]>([
  ['another spelling', keep('net_amount'), { netAmount: '2' }, { extra: 'y' }],
  ['its number', keep('S1'), { netAmount: '2' }, {}],
  ['variables', keep('$$outer'), { netAmount: '2' }, {}],
  ['a path', keep('owner.a'), { owner: { a: 'Bo', city: 'Oslo' } }, { owner: { a: 'Ann', city: 'Rome' } }],
  ['the body', keep('$message.BODY.extra'), { extra: 'y' }, { netAmount: '2' }],
  ['its presence', keep('ISPRESENT($message.body.absent)'), { absent: null }, {}],
  ['a when', { ...keep("'units'"), when: "netAmount = '1'" }, { netAmount: '2' }, {}],
  ['setFrom', { name: 'keep', insert: 'kept', setFrom: { object: 'owner', except: ['city'] } }, { owner: {} }, {}],
  ['an element', loop('ORDER.lines', 'line', keep('line.SKU')), withLine({ sku: 'q' }), withLine({ note: 'm' })],
  ['its place in a list', loop('order.lines', 'line', keep("'x'")), { order: { lines: [] } }, {}],
  [
    'an inner element',
    loop('order.lines', 'line', loop('line.parts', 'part', keep('part'))),
    withLine({ parts: ['u', 'w'] }),
    withLine({ sku: 'q' }),
  ],
  ['a computed list', loop("SPLIT(net_amount, ',')", 'part', keep('part')), { netAmount: '2,1' }, { netAmount: '1,2' }],
])('a value that a committed step read through %s', (_, step, clashing, harmless) => {
  test.each(['an edit', 'a mend'])('cannot be changed by %s, though others can', async (way) => {
    const { admin, send, work, rows } = await setUp(SCHEMA, { type: typeWith(step) });
    await send([ROW]);
    const [id = ''] = await rows('select id from rowgate.rejected_rows');
    const { version } = await admin('showMessage', { type: 't', key: 'm0' });

    function change(values: object) {
      const json = JSON.stringify({ ...ROW, units: 1, ...values });
      return way === 'a mend'
        ? admin('editRejected', { id, data: json })
        : admin('editDead', { type: 't', key: 'm0', version, body: json });
    }

    await expect(change(clashing)).rejects.toThrow('has committed the work of step keep');
    await change(harmless);
    await (way === 'a mend' ? admin('recycleRejected', { type: 't' }) : work());
    expect(await rows('select units from stock')).toEqual(['1']);
  });
});

test('a script or a hook is taken to have read the whole row', () => {
  const plain = parseType('{ type: t, source: { fields: { a: text } }, steps: [{ name: keep, sql: select 1 }] }');
  const journal = JSON.stringify({ steps: { 'keep@#1': { name: 'keep' } }, variables: {} });
  const [old, mended] = ['x', 'y'].map((a) => typeRow(plain.source, { a }, 1));

  const clashes = [{}, { before: () => {} }, { after: () => {} }, { kind: 'script' }].map((code) => {
    return clashOfMend({ ...plain, steps: [{ ...plain.steps[0], ...code }] }, { journal, hasBody: true }, old, mended);
  });
  expect(clashes).toEqual([undefined, ...Array(3).fill(expect.stringContaining('so the row cannot change'))]);
});

describe('a rejected row that has been mended', () => {
  async function mended() {
    const shop = await setUp(SCHEMA, { type: typeWith(keep('netAmount')) });
    await shop.send([ROW]);
    const [id = ''] = await shop.rows('select id from rowgate.rejected_rows');
    await shop.adminAs('Ann')('editRejected', { id, set: { units: '1' } });
    return { ...shop, id };
  }

  test('takes a second mend only from someone who has seen the first', async () => {
    const { adminAs, admin, id, rows } = await mended();
    const [ann, bob] = [adminAs('Ann'), adminAs('Bob')];
    const data = JSON.stringify({ ...ROW, units: 5 });

    for (const edit of [{ data }, { data, version: 1 }, { set: { units: '5' } }]) {
      await expect(bob('editRejected', { id, ...edit })).rejects.toThrow('Ann has mended the row meanwhile');
    }
    await ann('editRejected', { id, set: { units: '2' } });
    await bob('editRejected', { id, data, version: (await bob('listRejected', {})).rows[0]?.version });

    await admin('recycleRejected', { type: 't' });
    expect(await rows('select units from stock')).toEqual(['5']);
  });

  test.each(['csv', 'jsonl'] as const)(
    'is exported as %s with its version, which a later mend outdates',
    async (format) => {
      const { admin, file, id } = await mended();
      const page = await admin('exportRejected', { type: 't' });
      const exported = await text(Readable.from(exportText(Readable.from([page]), format)));
      const edits = (await Readable.from(editPagesIn(await file(exported, `mend.${format}`))).toArray()).flat();
      expect(edits).toMatchObject([{ id, version: 2 }]);

      await admin('editRejected', { id, version: 2, set: { units: '9' } });
      const { results } = await admin('editManyRejected', { edits });
      expect(results).toEqual([{ refusal: expect.stringContaining('now at version 3') }]);
    },
  );

  test('is undone by neither a replay nor an edit of its message', async () => {
    const { admin, rows } = await mended();
    const { version, body } = await admin('showMessage', { type: 't', key: 'm0' });

    expect(await admin('replayDead', { all: true })).toMatchObject({ replayed: 0, mended: 1 });
    await expect(admin('editDead', { type: 't', key: 'm0', version, body: body ?? '' })).rejects.toThrow('been mended');
    expect(await rows("select data ->> 'units' from rowgate.rejected_rows")).toEqual(['1']);
  });
});

test('a row cannot be mended while a worker is about to run its message', async () => {
  const { admin, send, rows } = await setUp(SCHEMA, { type: typeWith(keep('netAmount')) });
  await send([ROW]);
  await admin('replayDead', { all: true });

  const [id = ''] = await rows('select id from rowgate.rejected_rows');
  await expect(admin('editRejected', { id, set: { units: '1' } })).rejects.toThrow('is waiting');
});

test('a mend is refused where a step would go on reading the value from the original body', async () => {
  const steps = [{ name: 'stock', insert: 'stock', set: { units: '$message.body.units' } }];
  const { admin, send, rows } = await setUp(SCHEMA, { type: { source: { fields }, steps } });
  await send([ROW]);

  const [id = ''] = await rows('select id from rowgate.rejected_rows');
  await expect(admin('editRejected', { id, set: { units: '1' } })).rejects.toThrow('Edit the dead letter instead');
});

test.each(['recycleRejected', 'runLoad'])(
  'a row that is mended in its table keeps its committed values: %s',
  async (again) => {
    const inbox = "create table inbox (id int primary key, a text, units int); insert into inbox values (1, 'typo', 0)";
    const source = { table: 'inbox', afterRow: 'delete', fields: { a: 'text', units: 'integer' } };
    const { commit, steps } = typeWith(keep('a'));
    const { admin, run, sql, rows } = await setUp(`${SCHEMA}; ${inbox}`, { type: { commit, source, steps } });
    await run();

    await sql("update inbox set a = 'right', units = 1");
    const refused = { loaded: 0, reason: expect.stringContaining('so "a" cannot change') };
    for (const _ of [1, 2]) expect(await admin(again, { type: 't' })).toMatchObject(refused);

    await sql("update inbox set a = 'typo'");
    await admin(again, { type: 't' });
    expect(await rows('select a, units from kept, stock')).toEqual(['typo|1']);
  },
);
