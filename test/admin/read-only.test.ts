import { beforeAll, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { ROUTES } from '../../src/admin/http/routes.js';
import { describeWith } from '../support/servers.js';
import { until } from '../support/wait.js';
import { READ_TOKEN, useShop } from './shop.js';

const SECRET = 'qzjxk';
const ANY_FORM = /qzjxk|kxjzq/i;

const schema = `
  create function refuse(card text) returns int language plpgsql as $$
    begin raise 'Refused %', reverse(card); end $$;
  create table vault (card text, n int check (n > 0));
  insert into vault values ('${SECRET}', 1)`;

const source = { fields: { no: 'text', more: 'json', card: { type: 'text', sensitive: true } } };
const ending = (status: string) => [{ name: 'stop', when: `ENDJOB('${status}', $message.body.pan)`, sql: 'select 1' }];

const types = [
  { type: 'changed', source, steps: [{ name: 'call', sql: 'select refuse(:card)', params: { card: 'card' } }] },
  { type: 'later', source, steps: ending('retry'), retry: { attempts: 2, delays: ['1h'] } },
  { type: 'stopped', source, steps: ending('disable') },
  {
    type: 'passing',
    source,
    steps: [
      { name: 'change', sql: 'select reverse(:card) as card', params: { card: 'card' } },
      { name: 'tell', publish: 'passed', body: { text: '$change.card' } },
    ],
  },
  { type: 'passed', source: { fields: { text: 'text' } }, steps: [{ name: 'fail', sql: 'select 1 / 0' }] },
  {
    type: 'plain',
    source: { fields: { n: 'integer' } },
    steps: [{ name: 'spoil', update: 'vault', match: { n: 1 }, set: { n: 'n' } }],
  },
].map((type) => stringify(type));

describeWith(['postgres', 'redis'], 'the read-only token', () => {
  const { site, api, deadLetter, reaches } = useShop({ schema, types });
  const read = (path: string) => api(path, undefined, { authorization: `Bearer ${READ_TOKEN}` });
  const lettersOf = async (query: string) => (await read(`/dead-letters?${query}`)).body.deadLetters;

  beforeAll(async () => {
    await Promise.all([
      deadLetter('changed', `id-${SECRET}`, { no: 'A-1', card: SECRET, pan: SECRET, more: { card2: SECRET } }),
      deadLetter('changed', `gone-${SECRET}`, { card: SECRET }),
      deadLetter('plain', 'open', { n: 0, undeclared: 'visible' }),
      api('/messages/later', { no: 'A-2', pan: SECRET }, { 'idempotency-key': SECRET }),
      api('/messages/stopped', { no: 'A-3', pan: SECRET }),
      api('/messages/passing', { card: SECRET }),
      api('/runs', { workflow: 'nightly' }),
    ]);
    await reaches('later', SECRET, 'retrying');
    await api('/dead-letters/discard', { ids: [`gone-${SECRET}`] });
    await until('all have ended', async () => {
      const { body } = await api('/status');
      const [stopped, passed] = ['stopped', 'passed'].map((name) => body.types.find(({ type }: any) => type === name));
      return !stopped.enabled && passed.dead === 1 && (await api('/runs/1')).body.status === 'FAILED';
    });

    await site().rows(`
      with run as (update rowgate.workflow_runs set reason = '${SECRET}'),
        tasks as (update rowgate.task_records set state = state || '{"errorMessage": "${SECRET}"}'),
        rejected as (insert into rowgate.rejections (type, key, data, reason) values ('former', '${SECRET}', '"${SECRET}"', '${SECRET}'))
      insert into rowgate.message_records (type, key, status, attempts, reason, body, envelope)
      values ('former', '${SECRET}', 'dead', 1, '${SECRET}', '${SECRET}', '{"headers": {"a": "${SECRET}"}}')`);
  });

  test('is shown no sensitive value on any route, whatever changed, renamed or passed it on', async () => {
    const [letters, { messages }] = [await lettersOf(''), (await read('/types/later/retrying')).body];
    const keys = [...letters, { ...messages[0], type: 'later' }].map(({ type, key }) => `/messages/${type}?key=${key}`);
    const discard = (await read('/audit')).body.entries.find(({ action }: any) => action === 'discard');

    const routes = Object.values(ROUTES).filter(({ method, path }) => method === 'GET' && path !== '/messages/:type');
    const paths = routes.map(({ path }) =>
      path
        .replace('/find', '/find?value=A-')
        .replace(':type', 'later')
        .replace(':id', '1')
        .replace(':entry', discard.id),
    );
    const leaking = [];

    for (const path of [...paths, ...keys]) {
      const { status, body } = await read(path);
      expect([status, JSON.stringify(body)], path).toEqual([200, expect.not.stringMatching(ANY_FORM)]);
      if (ANY_FORM.test(JSON.stringify((await api(path)).body))) leaking.push(path);
    }

    // The full token shows that there was something to withhold.
    expect(keys).toHaveLength(5);
    expect(leaking).toEqual(expect.arrayContaining([...keys, '/status', '/rejected-rows', '/runs/1', '/audit']));
  });

  test('is shown the step, the code and the declared fields that are not sensitive', async () => {
    const [{ key }] = await lettersOf('type=changed');
    expect((await read(`/messages/changed?key=${key}`)).body).toMatchObject({
      step: 'call',
      code: 'P0001',
      body: '[{"no":"A-1","more":"***","card":"***"}]',
    });

    const { cause } = (await read('/dead-letters/causes')).body.causes.find(({ type }: any) => type === 'changed');
    expect(await lettersOf(`cause=${cause}`)).toMatchObject([{ key }]);
  });

  test('sees and finds the messages of a type with no sensitive field', async () => {
    expect(await lettersOf('search=VISIBLE')).toMatchObject([{ id: 'open' }]);
    expect((await read('/messages/plain?key=open')).body.body).toContain('visible');
  });

  test.each([
    `/dead-letters?search=${SECRET}`,
    '/dead-letters?search=kxj',
    `/dead-letters?ids=id-${SECRET}`,
    `/dead-letters?key=${SECRET}`,
    `/rejected-rows?search=${SECRET}`,
    `/rejected-rows?messageId=${SECRET}`,
  ])('cannot confirm a guess by %s', async (path) => {
    expect([(await api(path)).body.total > 0, (await read(path)).body.total]).toEqual([true, 0]);
  });

  test('gets one answer for an id that is on record and one that is not', async () => {
    expect(await read(`/messages/changed?key=id-${SECRET}`)).toEqual(await read('/messages/changed?key=none'));
  });
});
