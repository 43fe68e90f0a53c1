import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { describeWith } from '../support/servers.js';
import { until } from '../support/wait.js';
import { READ_TOKEN, useShop } from './shop.js';

const AS_READER = { authorization: `Bearer ${READ_TOKEN}` };

const source = { fields: { sku: 'text', quantity: 'integer' } };
const adding = (table: string) => [{ name: 'add', insert: table, set: { sku: 'sku', quantity: 'quantity' } }];
const checks = [{ name: 'enough', condition: 'quantity > 0', message: '{sku} has too few' }];

const TYPES = [
  { type: 'parked', source, steps: adding('parking') },
  { type: 'counted', source, steps: adding('stock'), checks },
  { type: 'imported', source: { ...source, format: 'csv' }, steps: adding('stock'), checks },
];

describeWith(['postgres', 'redis'], 'what an operator is shown', () => {
  const { site, api, deadLetter } = useShop({
    schema: 'create table parking (sku text, quantity int); create table stock (like parking)',
    types: TYPES.map((type) => stringify(type)),
  });

  test('a cause counts each of its reasons, and a stopped replay leaves its letters as they were', async () => {
    for (const [index, sku] of ['WEST', 'WEST', 'TYPO'].entries()) {
      await deadLetter('counted', `c${index}`, { sku, quantity: 0 });
    }
    const causes = async (headers = {}) =>
      (await api('/dead-letters/causes', undefined, headers)).body.causes.filter(({ type }: any) => type === 'counted');
    const reasons = (await causes()).flatMap((cause: any) => cause.reasons);
    expect(reasons).toEqual([
      { reason: expect.stringContaining('WEST'), count: 2 },
      { reason: expect.stringContaining('TYPO'), count: 1 },
    ]);
    expect(JSON.stringify(await causes(AS_READER))).not.toMatch(/WEST|TYPO/);

    const { replay } = (await api('/dead-letters/replay', { type: 'counted', rate: 0.001 })).body;
    const progress = async () => (await api('/replays')).body.replays[0];
    await until('the first has died again', async () => (await progress()).dead === 1);
    await api(`/replays/${replay}/stop`, {});

    expect(await progress()).toMatchObject({ total: 3, pending: 0, dead: 1, stopped: 2 });
    const { deadLetters } = (await api('/dead-letters?type=counted')).body;
    expect(deadLetters.map(({ attempts }: any) => attempts)).toEqual([1, 1, 1]);
  });

  test('a message is partly applied only if one of its rows has committed', async () => {
    const [good, bad] = [1, 0].map((quantity) => ({ sku: 'a', quantity }));
    expect((await deadLetter('counted', 'some', [bad, good])).partlyApplied).toBe(true);
    expect((await deadLetter('counted', 'none', [bad, bad])).partlyApplied).toBe(false);
    expect((await api('/messages/counted?key=unseen')).body.error).toContain('may still be in its queue');
  });

  test('a check counts the rows that are open, each of which names its file and takes no misspelt key', async () => {
    const check = async () => (await api('/checks')).body.checks.find(({ origin }: any) => origin === 'imported');
    await site().write('bad.csv', 'sku,quantity\na,0\n');
    await site().write('good.csv', 'sku,quantity\nb,1\n');
    for (const file of ['bad.csv', 'good.csv']) await site().cli(['run', 'imported', file]);
    expect(await check()).toMatchObject({ errors: 0, open: 1, message: '… has too few' });

    const [row] = (await api('/rejected-rows?type=imported')).body.rows;
    expect(row.source).toContain('bad.csv');
    const mend = await site().cli(['rejected', 'edit', row.id, '--set', 'quantty=5']);
    expect(mend.stderr).toContain('No field reads "quantty"');

    await api('/rejected-rows/discard', { ids: [row.id] });
    expect(await check()).toMatchObject({ open: 0 });
  });

  test('a held type says why, and counts the messages that its worker has taken', async () => {
    await site().sql('alter table parking rename to gone');
    await site().publish(
      'parked',
      Array.from({ length: 50 }, (_, index) => ({ id: `p${index}`, body: { sku: 'a' } })),
    );

    const parked = await until('all are in the hands of the held worker', async () => {
      const type = (await api('/status')).body.types.find(({ type }: any) => type === 'parked');
      return type.held && type.queued === 50 && (await site().waiting('parked')) === 0 && type;
    });
    expect(parked.held).toContain('parking');
    expect((await site().cli(['status'])).stdout).toMatch(/parked +held +50/);
  });
});
