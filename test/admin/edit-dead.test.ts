import { expect, test } from 'vitest';
import { describeWith } from '../support/servers.js';
import { useShop } from './shop.js';

describeWith(['postgres', 'redis'], 'editing a dead letter', () => {
  const { site, api, reaches, deadLetter } = useShop();

  function edit({ type, key, version }: any, body: unknown) {
    return api('/dead-letters/edit', {
      type,
      key,
      version,
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
  }
  const refusal = (status: number, cause: string) => ({ status, body: { error: expect.stringContaining(cause) } });
  const linesOf = (basket: string) =>
    site().rows('select sku, pin from lines where basket = $1 order by sku', [basket]);

  test('a mask keeps its value, a number its digits, and a late copy of the original changes nothing', async () => {
    const original = '{"no":"a","quantity":0,"card":"4111-2222","note":12345678901234567890}';
    const letter = await deadLetter('order', 'a', original);
    expect(letter.body).toBe(original.replace('4111-2222', '***1'));

    await edit(letter, letter.body.replace(':0', ':2'));
    await reaches('order', 'a', 'succeeded');
    await api('/messages/order', original);
    await deadLetter('order', 'behind', { no: 'behind', quantity: 0 });

    expect(await site().rows(`select * from orders where no = 'a'`)).toEqual([
      ['a', '2', '4111-2222', '12345678901234567890'],
    ]);
    expect(await edit(letter, letter.body)).toEqual(refusal(409, 'is now succeeded'));
  });

  test('each sensitive value follows its own mask when a list changes', async () => {
    const lines = [
      { sku: 'x', quantity: 0, pin: 'first' },
      { sku: 'y', quantity: 1, pin: 'second' },
    ];
    const letter = await deadLetter('basket', 'b', { no: 'b', lines });

    await edit(letter, { no: 'b', lines: JSON.parse(letter.body).lines.slice(1) });
    await reaches('basket', 'b', 'succeeded');
    expect(await linesOf('b')).toEqual([['y', 'second']]);
  });

  test('a mask is never stored, nor opened in another field', async () => {
    const letter = await deadLetter('order', 'c', { no: 'c', quantity: 0, card: '4111' });

    expect(await edit(letter, { no: 'c', card: '***' })).toEqual(refusal(400, 'not the mask'));
    expect(await edit(letter, { no: 'c', card: '***2' })).toEqual(refusal(400, 'not the mask'));
    expect(await edit(letter, { no: 'c', note: '***1' })).toEqual(refusal(400, 'has left its sensitive field'));
    expect(await edit(letter, '{"no": "c", "card": "***1"')).toEqual(refusal(400, 'Not valid JSON'));
    expect((await reaches('order', 'c', 'dead')).version).toBe(letter.version);
  });

  test('rows that have been applied stay in their places, and do not run again', async () => {
    const [done, bad] = [
      { no: 'd', quantity: 1 },
      { no: 'd2', quantity: 0 },
    ];
    const mended = { ...bad, quantity: 5 };
    const letter = await deadLetter('order', 'd', [done, bad]);

    expect(await edit(letter, [mended, done])).toEqual(refusal(409, 'Row 1 has been applied'));
    expect(await edit(letter, [mended])).toEqual(refusal(409, 'Row 1 has been applied'));
    expect(await edit(letter, [done, mended, done])).toEqual(refusal(409, 'none can be added'));

    await edit(letter, [done, mended]);
    await reaches('order', 'd', 'succeeded');
    expect(await site().rows(`select no, quantity from orders where no like 'd%' order by no`)).toEqual([
      ['d', '1'],
      ['d2', '5'],
    ]);
  });

  test('within a row, what a committed step read cannot change, and the step does not run again', async () => {
    const [done, bad] = [
      { sku: 'x', quantity: 1 },
      { sku: 'y', quantity: 0 },
    ];
    const mended = { ...bad, quantity: 5 };
    const letter = await deadLetter('basket', 'e', { no: 'e', lines: [done, bad] });
    expect(letter.partlyApplied).toBe(true);

    expect(await edit(letter, { no: 'e', lines: [mended, done] })).toEqual(refusal(409, 'element 1 of "lines"'));
    expect(await edit(letter, { no: 'other', lines: [done, mended] })).toEqual(refusal(409, '"no" cannot change'));

    await edit(letter, { no: 'e', lines: [done, mended] });
    await reaches('basket', 'e', 'succeeded');
    expect(await linesOf('e')).toEqual([
      ['x', null],
      ['y', null],
    ]);
  });

  test('an edit that changes the id takes the new one, unless another message has it', async () => {
    await api('/messages/order', { no: 'taken', quantity: 1 });
    await reaches('order', 'taken', 'succeeded');
    const letter = await deadLetter('order', 'f', { no: 'f', quantity: 0 });

    expect(await edit(letter, { no: 'taken', quantity: 1 })).toEqual(refusal(409, 'which is succeeded'));
    expect((await edit(letter, { no: 'free', quantity: 1 })).body).toEqual({ key: 'free' });
    await Promise.all([reaches('order', 'free', 'succeeded'), reaches('order', 'f', 'discarded')]);
  });

  test('of two edits at once, one is refused', async () => {
    const letter = await deadLetter('order', 'g', { no: 'g', quantity: 0 });
    const answers = await Promise.all([1, 2].map((quantity) => edit(letter, { no: 'g', quantity })));
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 409]);
  });
});
