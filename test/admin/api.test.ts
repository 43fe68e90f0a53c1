import { expect, test } from 'vitest';
import { describeWith } from '../support/servers.js';
import { until } from '../support/wait.js';
import { READ_TOKEN, TOKEN, useShop } from './shop.js';

const AS_READER = { authorization: `Bearer ${READ_TOKEN}` };

describeWith(['postgres', 'redis'], 'the admin API', () => {
  const { site, worker, api, reaches, deadLetter } = useShop();

  test('every route of the description needs a token, and every POST the full one', async () => {
    const { paths } = (await api('/openapi.json')).body;
    expect(paths['/dead-letters/replay'].post.requestBody.content['application/json'].schema.properties).toHaveProperty(
      'rate',
    );

    for (const [template, methods] of Object.entries<object>(paths)) {
      const path = template.replace(/\{\w+\}/, 'order');
      for (const body of Object.keys(methods).map((method) => (method === 'post' ? {} : undefined))) {
        expect((await api(path, body, { authorization: '' })).status, path).toBe(401);
        expect((await api(path, body, { authorization: `Bearer ${TOKEN}x` })).status, path).toBe(401);
        expect((await api(path, body, AS_READER)).status === 403, path).toBe(body !== undefined);
      }
    }
  });

  test('with no token set there is neither an API nor a console', async () => {
    const plain = await site().startWorker({ env: { ROWGATE_TOKEN: undefined, ROWGATE_READ_TOKEN: undefined } });
    for (const path of ['/', '/api/status']) expect((await fetch(plain.url + path)).status).toBe(404);

    await until('both are listed', async () => (await api('/workers')).body.workers.length === 2);
    await plain.stop();
    expect((await api('/workers')).body.workers).toMatchObject([{ pid: worker().pid, isSilent: false }]);
  });

  test.each([
    ['/dead-letters?limit=0', undefined, 400, 'limit'],
    ['/dead-letters?serach=x', undefined, 400, 'serach'],
    ['/dead-letters?search=%00', undefined, 400, 'search'],
    ['/dead-letters?since=lately', undefined, 400, 'lately'],
    ['/dead-letters?since=0000-01-01', undefined, 400, '0000-01-01'],
    ['/dead-letters?cause=9999999999999999999', undefined, 400, 'cause'],
    ['/dead-letters/discard', {}, 400, 'Choose'],
    ['/dead-letters/discard?limit=1', { all: true }, 400, 'query'],
    ['/dead-letters/discard', '{"all":', 400, 'JSON'],
    ['/dead-letters/discard', { search: 'x'.repeat(70_000) }, 413, 'takes 65536 bytes at most'],
    ['/types/ordr', undefined, 404, 'Did you mean "order"'],
    [`/types/${'é'.repeat(200)}`, undefined, 404, 'Unknown type'],
    ['/messages/order', '{"no": ', 400, 'Not valid JSON'],
    ['/nothing', undefined, 404, 'openapi.json'],
  ])('%s is refused with the cause (%#)', async (path, body, status, cause) => {
    expect(await api(path, body)).toEqual({ status, body: { error: expect.stringContaining(cause) } });
  });

  test("a POST with curl's default content type is told which to send", async () => {
    const answer = await api('/dead-letters/replay', {}, { 'content-type': 'application/x-www-form-urlencoded' });
    expect(answer).toEqual({ status: 415, body: { error: expect.stringContaining('Content-Type: application/json') } });
  });

  test("a workflow's tasks are not described as the steps of a type", async () => {
    expect((await api('/types/nightly')).body).toMatchObject({ type: 'nightly', steps: [] });
  });

  test('a message that is published twice with one idempotency key takes effect once', async () => {
    const send = (key: string) =>
      api('/messages/basket', { no: key, lines: [{ quantity: 1 }] }, { 'idempotency-key': key });
    expect(await send('twice')).toEqual({ status: 202, body: { id: 'twice' } });
    await reaches('basket', 'twice', 'succeeded');
    await send('twice');
    await send('later');

    await reaches('basket', 'later', 'succeeded');
    expect(await site().rows(`select count(*) from lines where basket = 'twice'`)).toEqual([['1']]);
  });

  test('dead letters are grouped by cause, whatever values their reasons quote', async () => {
    await Promise.all(
      [-1, -2, 'few', 'many'].map((quantity) => deadLetter('order', `c${quantity}`, { no: `c${quantity}`, quantity })),
    );

    const { causes } = (await api('/dead-letters/causes')).body;
    expect(causes.map(({ step, count }: any) => `${step} ${count}`).sort()).toEqual(['addOrder 2', 'null 2']);

    const { cause } = causes.find(({ step }: any) => step === 'addOrder');
    expect((await api(`/dead-letters?cause=${cause}&ids=c-1&ids=cfew`)).body).toMatchObject({
      total: 1,
      deadLetters: [{ id: 'c-1' }],
    });
  });

  test('a slow replay shows its progress, and can be stopped', async () => {
    for (const no of ['slow1', 'slow2', 'slow3']) await deadLetter('order', no, { no, quantity: 0 });
    const { replay } = (await api('/dead-letters/replay', { search: 'slow', rate: 0.001 })).body;

    const progress = async () => (await api('/replays')).body.replays[0];
    await until('the first has died again', async () => (await progress()).dead === 1);
    expect(await progress()).toMatchObject({ replay, total: 3, pending: 2, succeeded: 0 });

    expect((await api(`/replays/${replay}/stop`, {})).body).toEqual({ stopped: 2 });
    expect(await progress()).toMatchObject({ pending: 0, dead: 1, stopped: 2 });
  });

  test('no reply shows a sensitive value, and a reader cannot search for one', async () => {
    const body = { no: 'secret', quantity: 0, card: 'mastercard-2222' };
    const shown = await deadLetter('order', 'secret', body);
    const traced = await api('/types/order/trace', { body: JSON.stringify(body) });
    const listed = await api('/dead-letters?search=mastercard-2');
    const printed = await site().cli(['dead', 'show', '--id', 'secret']);

    expect([traced.body.status, listed.body.total, printed.code]).toEqual(['failed', 1, 0]);
    expect(JSON.stringify([shown, traced, listed, printed, worker().output])).not.toContain('mastercard');
    expect((await api('/dead-letters?search=mastercard-2', undefined, AS_READER)).body.total).toBe(0);
  });

  test('purge erases all that is kept of the chosen messages, once it is confirmed', async () => {
    await deadLetter('order', 'erased', { no: 'erased', quantity: 0, note: 'Forget me' });
    const left = `select (select count(*) from rowgate.dead_letters where message_id = 'erased'),
      (select count(*) from rowgate.errors where message_id = 'erased'),
      (select count(*) from rowgate.rejected_rows where data::text like '%Forget me%'),
      (select count(*) from rowgate.message_records where key = 'erased' and num_nonnulls(body, envelope, reason) > 0),
      (select count(*) from rowgate.audit_log a where a::text like '%Forget me%')`;

    expect(await site().cli(['purge', '--search', 'Forget me'])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('1 message'),
    });
    expect(await site().rows(left)).toEqual([['1', '1', '1', '1', '0']]);

    const others = (await api('/dead-letters')).body.total - 1;
    expect((await api('/purge', { search: 'Forget me' })).body).toMatchObject({
      messages: 1,
      rejectedRows: 1,
      errors: 1,
      runs: 0,
      underWay: 0,
    });
    expect(await site().rows(left)).toEqual([['0', '0', '0', '0', '0']]);
    expect((await api('/dead-letters')).body.total).toBe(others);
    expect(await reaches('order', 'erased', 'discarded')).toMatchObject({ bodyForm: 'none' });
  });

  test('the token that a list prints keeps a discard on the command line to that list', async () => {
    const die = (no: string) => deadLetter('order', no, { no, quantity: 0, note: 'Listed' });
    await die('before');
    const [shown = ''] = /\S+$/.exec((await site().cli(['dead', 'list', '--search', 'listed'])).stdout.trim()) ?? [];
    await die('after');

    const discard = () => site().cli(['dead', 'discard', '--search', 'listed', '--shown', shown]);
    expect(await discard()).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/1 dead letter.*after the list: 1/s),
    });
    expect(await discard()).toMatchObject({ code: 1, stderr: expect.stringContaining('The list has changed') });
    await reaches('order', 'after', 'dead');
  });

  test('the audit log says who did what, and leaves out what changed nothing', async () => {
    await api('/types/basket/disable', { reason: 'Stocktaking' }, { 'rowgate-actor': 'Night%20shift' });
    await api('/dead-letters/discard', { ids: ['none'] });
    await site().cli(['enable', 'basket']);

    expect((await api('/audit?limit=2')).body.entries).toMatchObject([
      { action: 'enable', type: 'basket', actor: expect.stringContaining('@') },
      { action: 'disable', actor: 'Night shift from 127.0.0.1', detail: { reason: 'Stocktaking' } },
    ]);
  });

  const failedRun = (id: number) => until('it fails', async () => (await api(`/runs/${id}`)).body.status === 'FAILED');

  test('a run is started and resumed by a worker, and the audit log has both without their values', async () => {
    expect((await api('/runs', { workflow: 'nightly', set: { ownr: 'x' } })).status).toBe(400);
    const { id } = (await api('/runs', { workflow: 'nightly', set: { owner: 'Kim' } })).body;
    await failedRun(id);
    expect((await api(`/runs/${id}`)).body.startedBy).toBe('request');
    expect((await api(`/runs/${id}/resume`, {})).body).toEqual({ id, workflow: 'nightly' });
    await failedRun(id);

    const { entries } = (await api('/audit?limit=2')).body;
    expect(entries.map(({ action, type, detail }: any) => [action, type, detail])).toEqual([
      ['resume run', 'nightly', { run: id }],
      ['start run', 'nightly', { run: id, set: ['owner'] }],
    ]);
  });

  test('purge finds a run by the id of the message that started it', async () => {
    await api('/messages/nightly', { owner: 'Sam' }, { 'idempotency-key': 'starter' });
    const started = async () => (await api('/runs')).body.runs.find(({ startedBy }: any) => startedBy === 'message');
    const { id } = await until('it has started', started);
    await failedRun(id);

    expect((await api('/purge', { ids: ['starter'] })).body).toMatchObject({ runs: 1 });
    expect((await api(`/runs/${id}`)).status).toBe(404);
  });

  test('activity counts what the workers have handled', async () => {
    await deadLetter('basket', 'counted', { lines: [{ quantity: 0 }] });
    const hasDead = ({ type, dead }: any) => type === 'basket' && dead === 1;
    const point = await until('it is reported', async () =>
      (await api('/activity?hours=24')).body.points.find(hasDead),
    );
    expect(point.bucket).toBe(59);
  });
});
