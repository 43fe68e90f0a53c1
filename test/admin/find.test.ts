import { beforeAll, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { describeWith } from '../support/servers.js';
import { until } from '../support/wait.js';
import { READ_TOKEN, useShop } from './shop.js';

const CARD = '4111-Qzjxk';
const steps = [{ name: 'divide', sql: 'select 1 / :n::int', params: { n: 'n' } }];
const fields = { no: 'text', n: 'integer', note: 'text' };

const types = [
  { type: 'placed', track: { order: 'no', share: '1 / n' }, source: { fields }, steps },
  { type: 'shipped', keepBody: '1h', source: { fields }, steps },
  { type: 'fleeting', retention: '1s', track: { order: 'no' }, source: { fields }, steps },
  { type: 'brief', keepBody: '1s', source: { fields }, steps },
  {
    type: 'paid',
    track: { order: 'no', card: 'card', raw: '$message.body.card', copy: 'copy' },
    source: { fields: { ...fields, card: { type: 'text', sensitive: true }, copy: { type: 'text', from: 'card' } } },
    steps,
  },
].map((type) => stringify(type));

describeWith(['postgres', 'redis'], 'find', () => {
  const { site, api, reaches } = useShop({ types });
  const asReader = { authorization: `Bearer ${READ_TOKEN}` };
  const ask = async (path: string, query: Record<string, string>, headers = {}) =>
    (await api(`${path}?${new URLSearchParams(query)}`, undefined, headers)).body;
  const idsOf = async (value: string) => (await ask('/find', { value })).messages.map(({ id }: any) => id);

  async function send(type: string, id: string, body: unknown, status = 'succeeded') {
    await api(`/messages/${type}`, body, { 'idempotency-key': id });
    return reaches(type, id, status);
  }

  beforeAll(async () => {
    await send('placed', 'z-placed', [
      { no: 'A-0', n: 1 },
      { no: 'A-1', n: 1 },
    ]);
    await send('paid', 'y-paid', { no: 'A-1', n: 0, card: CARD, note: 'By phone', other: 'undeclared' }, 'dead');
    await send('shipped', 'x-shipped', '{"no":"A-1","n":1,"note":"To  Z\\u00fcrich"}');
    await send('placed', 'A-1', { no: 'A-10', n: 0 }, 'dead');
  });

  test('gives the messages of any type and status in time order, by id, tracked value or kept body', async () => {
    const { messages, total } = JSON.parse((await site().cli(['find', 'A-1', '--json'])).stdout);

    expect([total, messages]).toMatchObject([
      4,
      [
        { id: 'z-placed', status: 'succeeded', foundBy: 'tracked' },
        { id: 'y-paid', status: 'dead', foundBy: 'tracked', step: 'divide' },
        { id: 'x-shipped', status: 'succeeded', foundBy: 'body' },
        { id: 'A-1', status: 'dead', foundBy: 'id', tracked: [{ name: 'order', value: 'A-10' }] },
      ],
    ]);
    expect((await ask('/find', { value: 'A-1', limit: '1', offset: '1' })).messages).toMatchObject([
      { id: 'x-shipped' },
    ]);
  });

  test.each([' zürich\u00a0', 'To Zürich', '"n": 1, "note"'])('finds %j as a page shows it', async (value) => {
    expect(await idsOf(value)).toEqual(['x-shipped']);
  });

  test('finds a sensitive value, which is not on record in the clear, until it is purged', async () => {
    await send('paid', 'secret', { no: 'B-1', n: 1, card: '5500-Wvut' });

    const found = await ask('/find', { value: '5500-Wvut' });
    expect(found.messages).toMatchObject([{ id: 'secret' }]);
    expect(JSON.stringify([found, await site().rows('table rowgate.message_records')])).not.toMatch(/wvut/i);

    expect((await api('/purge', { search: '5500-wvut' })).body.messages).toBe(1);
    expect([await idsOf('5500-Wvut'), await idsOf('B-1'), await idsOf('secret')]).toEqual([[], [], ['secret']]);
  });

  test('a purge erases tracked values and kept bodies', async () => {
    await Promise.all([send('placed', 'p-1', { no: 'C-1', n: 1 }), send('shipped', 'p-2', { no: 'C-1', n: 1 })]);

    expect((await api('/purge', { search: 'c-1' })).body.messages).toBe(2);
    expect(await idsOf('C-1')).toEqual([]);
  });

  test('a kept body goes after its time, though its record stays, and a tracked value with its record', async () => {
    await Promise.all(['brief', 'fleeting'].map((type) => send(type, 'b-1', { no: 'D-1', n: 1 })));
    await until('both have gone', async () => (await idsOf('D-1')).length === 0);
    expect([await idsOf('b-1'), await idsOf('zürich')]).toEqual([['b-1'], ['x-shipped']]);
  });

  test('an edit changes what is tracked', async () => {
    const { version } = await send('placed', 'e-1', { no: 'E-1', n: 0 }, 'dead');
    await api('/dead-letters/edit', { type: 'placed', key: 'e-1', version, body: '{"no":"E-2","n":1}' });
    await reaches('placed', 'e-1', 'succeeded');

    expect([await idsOf('E-1'), await idsOf('E-2')]).toEqual([[], ['e-1']]);
  });

  test('the read-only token finds by what it is shown, and can confirm no guess at the rest', async () => {
    const totals = (search: string, more = {}) =>
      Promise.all([
        ask('/find', { value: search }, asReader),
        ask('/dead-letters', { search, ...more }, asReader),
        ask('/rejected-rows', { search }, asReader),
      ]).then((lists) => lists.map(({ total }) => total));

    expect(await totals('by phone ')).toEqual([1, 1, 1]);
    expect(await totals('by phone', { ids: 'y-paid' })).toEqual([1, 0, 1]);
    for (const guess of [CARD, '4111', 'undeclared', 'y-paid']) expect(await totals(guess), guess).toEqual([0, 0, 0]);

    const [, paid] = (await ask('/find', { value: 'A-1' }, asReader)).messages;
    expect(paid).toMatchObject({ foundBy: 'tracked', tracked: [{ name: 'order', value: 'A-1' }] });
    expect(JSON.stringify(paid)).not.toContain('y-paid');
  });

  test('with many bodies kept, a match by id or tracked value says that it left them out', async () => {
    await site().rows(`insert into rowgate.message_records (type, key, status, attempts, body)
      select 'former', n, 'dead', 1, '{}' from generate_series(1, 1000) n`);

    expect(await ask('/find', { value: 'A-1' })).toMatchObject({ total: 3, searchedBodies: false });
    expect(await ask('/find', { value: 'A-1', bodies: 'true' })).toMatchObject({ total: 4, searchedBodies: true });
    expect(await idsOf('zürich')).toEqual(['x-shipped']);
  });

  test('with many bodies kept, the answer of the indexes comes first, even if it is none', async () => {
    expect(await ask('/find', { value: 'zürich', quick: 'true' })).toMatchObject({ total: 0, searchedBodies: false });
    expect((await api('/find?value=a&quick=true&bodies=true')).status).toBe(400);

    const { stdout } = await site().cli(['find', 'zürich']);
    expect(stdout).toMatch(/^No message on record has this id.*\nSearching the kept bodies…\n.*\n.*x-shipped/);
  });
});
