import { createHmac } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startService } from '../support/service.js';
import { createSite } from '../support/site.js';
import { until } from '../support/wait.js';

const TOKEN = 'token-of-the-service';
const ROWGATE_TOKEN = 'for-the-admin-api';
const ROWGATE_READ_TOKEN = 'for-those-who-only-read';
const PEPPER = 'pepper of the/test';
const KEY = Buffer.from('the key that signs');

/** By the first part of the path. */
const routes = {};
const answer = (call, response) => routes[call.url.split(/[/?]/)[2]](call, response);
const [service, elsewhere] = await Promise.all([startService(answer), startService(() => ({}))]);
const callsTo = (route) => service.calls.filter(({ url }) => url.startsWith(`/v1/${route}`));

const connection = (more) => `{ url: "${service.url}/v1", headers: { authorization: "Bearer \${TOKEN}" }, ${more} }`;
const SETTINGS = `
connections:
  main: ${connection('concurrency: 4')}
  quick: ${connection('timeout: 300ms')}
  paced: ${connection('rate: 20/s')}
  throttled: ${connection('concurrency: 1')}
  slow: ${connection('timeout: 2m')}
  partner: { url: "${service.url}/v1", secret: whsec_${KEY.toString('base64')} }
  discreet: { url: "${service.url}/v1" }
secrets: [PEPPER]`;

const EXTENSIONS = `
let active = 0;
export const scripts = {
  async count({ n }, { signal }) {
    if (n === 'coded') throw Object.assign(new Error('no'), { code: 'E_OWN' });
    if (n === 'hangs') return new Promise(() => signal.addEventListener('abort', () => console.log('script aborted')));
    const atOnce = ++active;
    await new Promise((resolve) => setTimeout(resolve, 10));
    active--;
    return { atOnce };
  },
};`;

const type = (name, steps, more = {}) => ({ type: name, source: { fields: { n: 'text' } }, steps, ...more });
const save = (value) => ({ name: 'save', insert: 'results', set: { type: '$message.type', n: 'n', value } });
const call = (http, path, more = {}) => ({ name: 'ask', http, path, ...more });
const goOn = { on: { failure: { then: 'continue', log: false } } };
const bump = { name: 'bump', update: 'counters', match: { id: 1 }, set: { total: '$target.total + 1' } };

const site = await createSite({
  broker: 'rabbitmq',
  schema: `create table results (id serial, type text, n text check (n <> 'bad'), value text);
    create table counters (id int primary key, total int); insert into counters values (1, 0);`,
  env: { TOKEN, PEPPER, ROWGATE_TOKEN, ROWGATE_READ_TOKEN },
  files: {
    'config/rowgate.yaml': SETTINGS,
    'config/extensions.js': EXTENSIONS,
    'config/workflows/nightly.yaml': `
      workflow: nightly
      queue: nightly\${QUEUE_SUFFIX}
      tasks:
        - { name: ask, http: main, path: /task, retry: { attempts: 2, delays: [10ms] } }
        - { name: tell, after: [ask], publish: done, connection: partner, path: /done, body: { got: $ask.Result.got } }`,
  },
  types: [
    type('once', [call('main', '/once/{n}', { body: { tag: '$$tag', at: 'NOW()' } }), save('$$tag')], {
      variables: { tag: 'UUID()' },
    }),
    type(
      'kinds',
      [
        call('quick', '/kinds/{n}', { query: { p: "SECRET('PEPPER')", none: null }, ...goOn }),
        save("OUTCOME($ask) & ' ' & COALESCE(ERRORCODE($ask), $ask.a, ERRORMSG($ask), '')"),
      ],
      { limits: { bodyBytes: 1000 }, retry: { attempts: 1 } },
    ),
    type('flaky', [call('main', '/flaky', { retry: { attempts: 2, delays: ['10ms'] } }), save('$message.attempt')], {
      retry: { delays: ['100ms'] },
    }),
    type('secret', [call('main', '/echo', { query: { p: "SECRET('PEPPER')" } })]),
    type('paced', [call('paced', '/paced'), save('n')]),
    type('throttled', [call('throttled', '/throttled'), save('$message.attempt')]),
    type('slow', [bump, call('slow', '/slow')]),
    type('neighbour', [bump]),
    type('newId', [save('n'), call('main', '/newId/{$save.id}')]),
    type('tell', [
      { name: 'tell', publish: 'told', connection: 'partner', path: '/events/{n}', id: 'n', body: { n: 'n' } },
      save('n'),
    ]),
    type('hush', [
      {
        name: 'tell',
        publish: 'told',
        connection: 'discreet',
        path: "/hush/{SECRET('PEPPER')}",
        headers: { 'X-Proof': "'Proof ' & UPPER(SHA256(SECRET('PEPPER')))" },
        body: { n: 'n', key: "SECRET('PEPPER')" },
      },
      { name: 'pass', publish: 'gossip', body: { n: 'n', key: "SECRET('PEPPER')" } },
    ]),
    type('gossip', [{ name: 'pass', publish: 'hearsay', body: { word: 'key' } }], {
      source: { fields: { key: 'text' } },
    }),
    type('hearsay', [{ name: 'read', sql: 'select :word::int', params: { word: "SUBSTITUTE(word, ' ', '_')" } }], {
      source: { fields: { word: 'text' } },
    }),
    type(
      'script',
      [
        { name: 'ask', script: 'count', params: { n: 'n' }, concurrency: 2, ...goOn },
        save('COALESCE(ERRORCODE($ask), $ask.atOnce)'),
      ],
      { timeout: '2s', retry: { attempts: 1 } },
    ),
  ],
});

let workers;
beforeAll(async () => {
  workers = await Promise.all([site.startWorker({ env: { ROWGATE_BATCH_SIZE: '5' } }), site.startWorker()]);
});
afterAll(async () => {
  service.close();
  elsewhere.close();
  await site.remove();
});

const numbers = (count) => Array.from({ length: count }, (_, n) => String(n));
const send = (name, values) =>
  site.publish(
    name,
    values.map((n) => ({ id: n, body: { n } })),
  );
const resultsOf = async (name) =>
  Object.fromEntries((await site.sql('select n, value from results where type = $1', [name])).rows.map(Object.values));
const untilEnded = (name, count) =>
  until(
    () => `${count} messages of ${name} have ended:\n${workers.map(({ output }) => output)}`,
    async () => {
      const ended = `select from rowgate.messages where type = $1 and status in ('succeeded', 'dead')`;
      return (await site.sql(ended, [name])).rowCount === count;
    },
  );
const deadOf = async (name) =>
  (await site.sql('select reason from rowgate.dead_letters where type = $1 order by 1', [name])).rows.map(
    (row) => row.reason,
  );

describe('an http step', () => {
  test('calls once for each message, though its batch runs again, and stores the UUID that it sent', async () => {
    let atOnce = 0;
    let mostAtOnce = 0;
    routes.once = async () => {
      mostAtOnce = Math.max(mostAtOnce, ++atOnce);
      await sleep(5);
      atOnce--;
      return {};
    };
    await send('once', [...numbers(30), 'bad', 'a/b?c ü']);
    await untilEnded('once', 32);

    const calls = callsTo('once');
    const sent = calls.map(({ url, body }) => [decodeURIComponent(url.split('/')[3]), JSON.parse(body).tag]);
    expect(calls).toHaveLength(32);
    expect(await resultsOf('once')).toEqual(Object.fromEntries(sent.filter(([n]) => n !== 'bad')));
    expect(new Set(calls.map(({ headers }) => headers['idempotency-key'])).size).toBe(32);
    expect(calls[0]).toMatchObject({ method: 'POST', headers: { authorization: `Bearer ${TOKEN}` } });
    expect(mostAtOnce).toBeLessThanOrEqual(2 * 4);
  });

  test('reads each kind of reply, and is led to no other host or path', async () => {
    const replies = {
      object: { body: '{"a":12345678901234567890.5}' },
      list: { body: [{ a: 1 }, { a: 2 }] },
      missing: { status: 404, body: { a: 1 } },
      empty: { status: 204 },
      refused: { status: 422 },
      moved: { status: 302, headers: { location: '/v1/kinds/list' } },
      away: { status: 307, headers: { location: elsewhere.url } },
      huge: { body: { a: 'x'.repeat(2000) } },
      html: { body: '<html>' },
    };
    routes.kinds = ({ url }) => replies[url.split(/[/?]/)[3]] ?? new Promise(() => {});
    await send('kinds', [...Object.keys(replies), '..', 'hangs']);
    await untilEnded('kinds', 11);

    expect(await resultsOf('kinds')).toEqual({
      object: 'one 12345678901234567890.5',
      list: 'many 1',
      missing: 'zero ',
      empty: 'zero ',
      refused: 'failure 422',
      moved: 'many 1',
      away: 'failure 307',
      huge: expect.stringContaining('larger than 1000 bytes'),
      html: expect.stringContaining('cannot be read'),
      '..': expect.stringContaining('A part of the path'),
    });
    expect(await deadOf('kinds')).toEqual([expect.stringContaining('gave no reply within 300 ms')]);
    expect(callsTo('kinds/refused').map(({ url }) => url)).toEqual([
      `/v1/kinds/refused?p=${encodeURIComponent(PEPPER)}`,
    ]);
    expect(elsewhere.calls).toEqual([]);
  });

  test('tries a 503 and a broken link again, by the step and then by the job, with one Idempotency-Key', async () => {
    routes.flaky = (_, response) => {
      if (callsTo('flaky').length === 1) response.destroy();
      return { status: callsTo('flaky').length < 4 ? 503 : 200 };
    };
    await send('flaky', ['1']);
    await untilEnded('flaky', 1);

    const keys = callsTo('flaky').map(({ headers }) => headers['idempotency-key']);
    expect(keys).toEqual(Array(4).fill(keys[0]));
    expect(await resultsOf('flaky')).toEqual({ 1: '2' });
  });

  test('shows no token or secret that the service quotes, in an error, a trace, a log or a metric', async () => {
    routes.echo = ({ url, headers }) => ({ status: 400, body: [url, decodeURIComponent(url), headers.authorization] });
    await send('secret', ['1']);
    await untilEnded('secret', 1);

    const traced = await site.cli(['trace', 'secret', '-'], { input: '{"n":"1"}' });
    const metrics = await Promise.all(workers.map(({ url }) => fetch(`${url}/metrics`).then((reply) => reply.text())));
    const [reason] = await deadOf('secret');

    expect(reason).toContain('answered 400: ["/v1/echo?p=***","/v1/echo?p=***","Bearer ***"]');
    expect(traced.stdout).toContain('http main GET /echo');
    expect(metrics.join()).toContain('rowgate_calls_total{connection="main",status="400"} 1');
    expect([traced.stdout, ...metrics, ...workers.map(({ output }) => output)].join()).not.toMatch(
      /pepper.{1,3}of|token-of/,
    );
  });

  test('sends the id of the row that commits', async () => {
    routes.newId = () => sleep(5, {});
    await send('newId', numbers(10));
    await untilEnded('newId', 10);

    const { rows } = await site.sql(`select '/v1/newId/' || id as url from results where type = 'newId'`);
    expect(
      callsTo('newId')
        .map(({ url }) => url)
        .sort(),
    ).toEqual(rows.map(({ url }) => url).sort());
  });

  test('calls once for each row of a load', async () => {
    routes.once = () => sleep(2, {});
    await site.write('rows.csv', ['n', ...numbers(150).map((n) => `row${n}`)].join('\n'));

    expect(await site.cli(['run', 'once', 'rows.csv'])).toMatchObject({ code: 0 });
    expect(callsTo('once/row')).toHaveLength(150);
  });

  test('explain tells the calls that keep their transaction open', async () => {
    const [held, free] = await Promise.all(['newId', 'slow'].map((name) => site.cli(['explain', name])));
    expect(held.stdout).toContain('its transaction stays open');
    expect(free.stdout).toContain('outside any transaction');
  });

  test('holds no lock and no transaction while its service hangs', async () => {
    let release;
    const released = new Promise((resolve) => {
      release = resolve;
    });
    routes.slow = () => released;
    await send('slow', ['1', '2', '3']);
    await until('it is called', () => callsTo('slow').length > 0);

    await send('neighbour', ['1']);
    await untilEnded('neighbour', 1);
    await site.sql('alter table counters add note text');

    release({});
    await untilEnded('slow', 3);
    expect(callsTo('slow')).toHaveLength(3);
    expect((await site.sql('select total from counters')).rows).toEqual([{ total: 4 }]);
  });
});

describe('limits', () => {
  test('two workers keep to one rate', async () => {
    routes.paced = () => ({});
    const sentAt = performance.now();
    await send('paced', numbers(40));
    await untilEnded('paced', 40);

    expect(callsTo('paced')).toHaveLength(40);
    expect(callsTo('paced').at(-1).at - sentAt).toBeGreaterThan(39 * 50 - 20);
  });

  test('Retry-After pauses the connection, and waiting for it spends no attempt', async () => {
    routes.throttled = () =>
      callsTo('throttled').length === 1 ? { status: 429, headers: { 'retry-after': '2' } } : {};
    await send('throttled', ['first']);
    await until('it has been refused', async () => {
      return (await site.sql(`select from rowgate.messages where type = 'throttled'`)).rowCount;
    });
    await send('throttled', ['second', 'third']);
    await untilEnded('throttled', 3);

    const [first, second] = callsTo('throttled');
    expect(second.at - first.at).toBeGreaterThan(1950);
    expect(await resultsOf('throttled')).toEqual({ first: '2', second: '1', third: '1' });
  });

  test('a script keeps to its concurrency, gives its code, and is told when its time is up', async () => {
    await send('script', [...numbers(12), 'coded', 'hangs']);
    await untilEnded('script', 14);

    const { coded, ...atOnce } = await resultsOf('script');
    expect(coded).toBe('E_OWN');
    expect(Math.max(...Object.values(atOnce).map(Number))).toBe(2);
    await until('the script is told', () => workers.some(({ output }) => output.includes('script aborted')));
  });
});

describe('publish with a connection', () => {
  test('posts what has committed, signed, and a refused one is a dead letter that can be replayed', async () => {
    let refuses = true;
    routes.events = ({ url }) => {
      if (url.endsWith('refused') && refuses) return { status: 410 };
      return { status: url.endsWith('late') && callsTo('events/late').length === 1 ? 500 : 200, body: 'OK' };
    };
    await send('tell', ['fine', 'bad', 'late', 'refused']);
    await untilEnded('connection:partner', 3);
    expect(await deadOf('connection:partner')).toEqual(['The connection "partner" answered 410.']);

    refuses = false;
    expect((await site.cli(['status'])).stdout).toMatch(/connection:partner +enabled +0 /);
    expect(await site.cli(['dead', 'replay', '--type', 'connection:partner'])).toMatchObject({ code: 0 });
    await until('it is sent again', () => callsTo('events/refused').length === 2);

    const calls = callsTo('events');
    expect(calls.map(({ headers }) => headers['webhook-id']).sort()).toEqual([
      'fine',
      'late',
      'late',
      'refused',
      'refused',
    ]);
    for (const { headers, body } of calls) {
      const signed = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`;
      expect(headers['webhook-signature']).toBe(`v1,${createHmac('sha256', KEY).update(signed).digest('base64')}`);
      expect(JSON.parse(body)).toEqual({ n: headers['webhook-id'] });
    }
  });

  test('a secret that was published shows in no dead letter, and is sent again after an edit', async () => {
    routes.hush = ({ url, headers, body }) => ({
      status: 400,
      body: [decodeURIComponent(url), headers['x-proof'].split(' ')[1], body],
    });
    await send('hush', ['1']);
    await Promise.all([untilEnded('connection:discreet', 1), untilEnded('hearsay', 1)]);

    const shown = await Promise.all([
      site.cli(['dead', 'show', '--type', 'connection:discreet', '--json']),
      site.cli(['dead', 'show', '--type', 'hearsay', '--json']),
      site.cli(['trace', 'hush', '-', '--json'], { input: '{"n":"1"}' }),
    ]);
    const proof = callsTo('hush')[0].headers['x-proof'].slice(-20);
    expect(shown.map(({ stdout }) => stdout.includes('***'))).toEqual([true, true, true]);
    expect([...shown.map(({ stdout }) => stdout), ...workers.map(({ output }) => output)].join()).not.toMatch(
      new RegExp(`pepper.{1,3}of|the.{1,3}test|${proof}`),
    );

    const read = (path) =>
      fetch(`${workers[0].url}/api${path}`, { headers: { authorization: `Bearer ${ROWGATE_READ_TOKEN}` } }).then(
        (reply) => reply.json(),
      );
    for (const name of ['connection:discreet', 'hearsay']) {
      const [letter] = (await read(`/dead-letters?type=${name}`)).deadLetters;
      const detail = await read(`/messages/${name}?key=${letter.key}`);
      expect(detail).toMatchObject({ bodyForm: 'hidden', reason: expect.stringContaining('withheld') });
      expect(JSON.stringify([letter, detail])).not.toMatch(new RegExp(`pepper|${proof}`, 'i'));
    }
    expect((await read('/dead-letters?search=pepper')).total).toBe(0);

    const [{ type, key, version }] = JSON.parse(shown[0].stdout).deadLetters;
    await fetch(`${workers[0].url}/api/dead-letters/edit`, {
      method: 'POST',
      headers: { authorization: `Bearer ${ROWGATE_TOKEN}`, 'content-type': 'application/json' },
      body: JSON.stringify({ type, key, version, body: '{"n":"2","key":"***1"}' }),
    });
    await until('it is sent again', () => callsTo('hush').length === 2);
    expect(JSON.parse(callsTo('hush')[1].body)).toEqual({ n: '2', key: PEPPER });
  });

  test('works as a task, after an http task that each run makes anew', async () => {
    routes.task = () => (callsTo('task').length === 1 ? { status: 503 } : { body: { got: callsTo('task').length } });
    routes.done = () => ({});
    await site.publish('nightly', [
      { id: '1', body: {} },
      { id: '2', body: {} },
    ]);
    await until('both have told', () => callsTo('done').length === 2);

    expect(
      callsTo('done')
        .map(({ body }) => JSON.parse(body).got)
        .sort(),
    ).toEqual([2, 3]);
    const metrics = await Promise.all(workers.map(({ url }) => fetch(`${url}/metrics`).then((reply) => reply.text())));
    expect(metrics.join()).toMatch(/rowgate_task_tries_total\{(?=.*task="ask")(?=.*status="failed").*\} 1/);
  });
});
