import { describe, expect, test } from 'vitest';
import { EMPLOYEE, STAFF, workshops } from '../../checks/workshop.js';

const setUp = workshops();
const T = { type: 't' };
const LOADED = 'select id from employee order by id';

describe.each(['file', 'message'])('a mended row of a %s', (origin) => {
  async function load(...rows: [id: number, salary: number][]) {
    const shop = await setUp(STAFF, { type: EMPLOYEE });
    if (origin === 'file') await shop.run(`id,salary\n${rows.join('\n')}\n`);
    else await shop.send([rows.map(([id, salary]) => ({ id, salary }))]);

    const idOfRow = async (row: number) =>
      (await shop.rows(`select id from rowgate.rejected_rows where row_number = ${row}`))[0] ?? '';

    async function mend(row: number, id: number) {
      const rowId = await idOfRow(row);
      await shop.admin('editRejected', { id: rowId, set: { id: String(id), salary: '1' } });
      return shop.admin('recycleRejected', { ...T, ids: [rowId] });
    }
    return { ...shop, idOfRow, mend };
  }

  test('cannot take the key of a row that loaded with it, or was recycled before it', async () => {
    const { mend, rows } = await load([1, 1], [2, -1], [3, -1]);

    expect(await mend(2, 1)).toMatchObject({ loaded: 0, reason: expect.stringContaining('several rows have id 1') });
    expect(await mend(2, 7)).toMatchObject({ loaded: 1 });
    expect(await mend(3, 7)).toMatchObject({ loaded: 0, rejected: 1 });
    expect(await mend(3, 2)).toMatchObject({ loaded: 1 });
    expect(await rows(LOADED)).toEqual(['1', '2', '7']);
  });

  test('can take the key of a row that was discarded', async () => {
    const { mend, admin, idOfRow } = await load([1, 1], [2, -1], [3, -1]);
    await admin('discardRejected', { ids: [await idOfRow(2)] });
    expect(await mend(3, 2)).toMatchObject({ loaded: 1 });
  });
});

test('an edit of a dead letter cannot give a row the key of one that has loaded', async () => {
  const { admin, send, work, rows } = await setUp(STAFF, { type: EMPLOYEE });
  await send([[{ id: 1 }, { id: 2, salary: -1 }]]);

  const { version } = await admin('showMessage', { ...T, key: 'm0' });
  const edit = (id: number) => admin('editDead', { ...T, key: 'm0', version, body: `[{"id":1},{"id":${id}}]` });

  await expect(edit(1)).rejects.toThrow('Row 2: Check "pk": several rows have id 1');
  await edit(2);
  await work();
  expect(await rows(LOADED)).toEqual(['1', '2']);
});

test('no keys are kept of a message or a load that has loaded whole', async () => {
  const { admin, file, send, rows } = await setUp(STAFF, { type: EMPLOYEE });
  await admin('runLoad', { ...T, file: await file('id\n1\n2\n') });
  await send([[{ id: 3 }, { id: 4 }]]);
  expect(await rows('select key from rowgate.loaded_keys')).toEqual([]);
});
