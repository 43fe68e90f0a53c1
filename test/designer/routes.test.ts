import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { FastifyInstance } from 'fastify';
import { pino } from 'pino';
import { afterAll, describe, expect, test } from 'vitest';
import { serveAdmin } from '../../src/admin/http/serve-admin.js';
import { loadConfig } from '../../src/definition/load.js';
import type { RouteName, RouteRequest, RouteResult } from '../../src/designer/protocol.js';
import { serveDesigner } from '../../src/designer/routes.js';
import { serveDesignerViews } from '../../src/designer/view-routes.js';
import { startSandbox } from '../../src/embedded/sandbox.js';
import { createHttpServer } from '../../src/worker/http.js';
import { REPOSITORY, temporaryFolder, writeFiles } from '../support/folder.js';

const root = temporaryFolder(afterAll, { 'outside/other.yaml': 'a: 1\n' });
const dir = join(root, 'config');
cpSync(join(REPOSITORY, 'config'), dir, { recursive: true });
writeFiles(dir, {
  'rowgate.yaml': 'timezone: Europe/Berlin\nconnections:\n  tax: { url: "http://127.0.0.1/hidden" }\n',
  'definitions.js': "export const built = { type: 'built', steps: [{ name: 'a', sql: 'select 1' }] };",
  'types/hook.yaml': `# hidden
type: hook
anchors: [&secret hidden]
webhook: { verify: token, secret: *secret }
steps:
  - { name: call, http: tax, headers: { x-key: "'hidden'", x-row: $row.number }, query: { key: { value: hidden } } }
`,
});

const log = pino({ level: 'silent' });
const sandbox = await startSandbox({ config: await loadConfig(dir, {}), log, schema: 'rowgate' });
const { installation, db } = sandbox;
afterAll(() => sandbox.stop());
await db.query(
  "insert into products values ('BEANS-1KG', 'Beans', 20.50, '2026-01-01Z'), ('FILTER-100', 'Filters', 3, '2026-01-01Z')",
);

function serverWith(moreRoutes: (api: FastifyInstance) => void, tokens = {}): FastifyInstance {
  const server = createHttpServer(() => undefined);
  const isLoopbackOnly = !('token' in tokens);
  serveAdmin(server, {
    token: undefined,
    readToken: undefined,
    ...tokens,
    installation,
    log,
    bodyBytes: 1000,
    isLoopbackOnly,
    moreRoutes,
  });
  return server;
}

const dev = serverWith((api) => serveDesigner(api, installation, async () => {}));
const put = (path: string, payload: object, headers = {}) =>
  dev.inject({ method: 'PUT', url: `/api/definitions/${path}`, payload, headers });
const get = async (url: string) => (await dev.inject(`/api/${url}`)).json();

async function call<Name extends RouteName>(name: Name, payload: RouteRequest<Name>): Promise<RouteResult<Name>> {
  const response = await dev.inject({ method: 'POST', url: `/api/designer/${name}`, payload });
  if (response.statusCode !== 200) throw new Error(`${response.statusCode} ${response.json().error}`);
  return response.json();
}

const read = (path: string) => readFileSync(join(dir, path), 'utf8');
const path = 'types/order.placed.yaml';
const text = read(path);
const body = read('samples/order.json');

describe('files', () => {
  test('a save needs the version that it replaces, and keeps every byte', async () => {
    const odd = '\uFEFFdescription: é\r\n';
    const { version } = (await put('notes/new.yaml', { text: odd, version: null })).json();
    expect(await get('definitions/notes/new.yaml')).toEqual({ text: odd, version });
    expect((await put('notes/new.yaml', { text: 'a: 1' })).statusCode).toBe(409);

    writeFileSync(join(dir, 'notes/new.yaml'), 'theirs: 1');
    expect((await put('notes/new.yaml', { text: 'a: 1', version })).statusCode).toBe(409);
    expect(read('notes/new.yaml')).toBe('theirs: 1');

    const payload = await get('definitions/notes/new.yaml');
    await dev.inject({ method: 'DELETE', url: '/api/definitions/notes/new.yaml', payload });
    expect((await dev.inject('/api/definitions/notes/new.yaml')).statusCode).toBe(404);
  });

  test('only YAML files within the folder can be read or written, also through links', async () => {
    symlinkSync(join(root, 'outside'), join(dir, 'out'));
    symlinkSync(join(root, 'outside/other.yaml'), join(dir, 'other.yaml'));
    symlinkSync(join(dir, 'schema.sql'), join(dir, 'schema.yaml'));

    for (const refused of [
      'schema.sql',
      '..%2Foutside%2Fother.yaml',
      '.x.yaml',
      'out/other.yaml',
      'out/a/new.yaml',
      'other.yaml',
      'schema.yaml',
      'schema.sql/a.yaml',
    ]) {
      const statuses = [await dev.inject(`/api/definitions/${refused}`), await put(refused, { text: 'b: 2' })];
      for (const { statusCode } of statuses) expect([400, 403], refused).toContain(statusCode);
    }
    expect(existsSync(join(root, 'outside/a'))).toBe(false);
  });

  test('a file in another encoding is not saved with its letters lost', async () => {
    writeFileSync(join(dir, 'latin.yaml'), Buffer.from('# café', 'latin1'));
    const opened = await get('definitions/latin.yaml');
    expect((await put('latin.yaml', opened)).json().error).toContain('not UTF-8');
    expect((await put('latin.yaml', { ...opened, text: '# café' })).statusCode).toBe(200);
  });

  test('a page of another origin cannot save', async () => {
    expect((await put('types/a.yaml', { text: '' }, { origin: 'http://localhost:1' })).statusCode).toBe(403);
  });

  test('the list follows the disk, and says what is built in code', async () => {
    const entry = async (name: string) => (await get('designer/files')).files.find((file) => file.name === name);
    expect(await entry('built')).toMatchObject({ path: 'definitions.js(built)', builtIn: 'definitions.js' });
    expect(await get('designer/open?path=definitions.js(built)')).toMatchObject({
      isWritable: false,
      text: 'type: built\nsteps:\n  - name: a\n    sql: select 1\n',
    });

    const before = await entry('order.placed');
    writeFileSync(join(dir, path), text.replace('line.sku }', 'line.skew }'));
    expect(await entry('order.placed')).toMatchObject({
      problemCount: 1,
      version: expect.not.stringContaining(before.version),
    });
    writeFileSync(join(dir, path), text);
    expect(await entry('order.placed')).toEqual(before);
  });

  test('a worker shows definitions with no secret, and has no route that writes', async () => {
    const worker = serverWith((api) => serveDesignerViews(api, installation), { token: 'full' });
    const ask = (url: string, method: 'GET' | 'PUT' | 'POST' = 'GET') =>
      worker.inject({ method, url: `/api/${url}`, headers: { authorization: 'Bearer full' } });

    const opened = await ask('designer/open?path=types/hook.yaml');
    expect(opened.json()).toMatchObject({
      isWritable: false,
      text: expect.stringContaining('x-row: $row.number'),
      analysis: { findings: [] },
    });
    expect(opened.body + (await ask('designer/reference')).body).not.toContain('hidden');

    const absent = [
      ask('designer/open?path=rowgate.yaml'),
      ask('designer/open?path=tests/orders.yaml'),
      ask(`definitions/${path}`),
      ask(`definitions/${path}`, 'PUT'),
      ask('designer/trace', 'POST'),
    ];
    for (const { statusCode } of await Promise.all(absent)) expect(statusCode).toBe(404);
    expect((await worker.inject('/api/designer/files')).statusCode).toBe(401);
  });
});

describe('a draft', () => {
  test('has its errors at their character, whatever its line breaks', async () => {
    const broken = `\uFEFF${text.replace('line.quantity *', 'line.quantty *').replaceAll('\n', '\r\n')}`;
    expect((await call('analyze', { path, text: broken })).findings).toEqual([
      expect.objectContaining({
        path,
        at: ['steps', 2, 'steps', 1, 'set', 'amount'],
        offset: 5,
        message: expect.stringContaining('"quantity"'),
      }),
    ]);
    expect((await call('analyze', { path, text: 'a: [' })).findings).toMatchObject([{ line: 1, at: null }]);
  });

  test('is checked against the tables, and against the other files', async () => {
    const { findings } = await call('analyze', { path, text: text.replace('placed_at:', 'placed:') });
    expect(findings).toContainEqual(expect.objectContaining({ at: ['steps', 1, 'set', 'placed'] }));

    const remind = 'types/orders.remind.yaml';
    const renamed = await call('analyze', {
      path: remind,
      text: read(remind).replace('type: orders.remind', 'type: other'),
    });
    expect(renamed.findings).toMatchObject([{ path: 'workflows/nightly.yaml', at: null }]);
  });

  test("has its schedule's next times, and says if a trace would call out", async () => {
    const { schedule } = await call('analyze', {
      path: 'workflows/new.yaml',
      text: 'workflow: new\nschedule: 0 0 29 2 *\ntasks: [{ name: a, sql: select 1 }]',
    });
    expect(schedule?.times.map((time) => time.slice(4))).toEqual(Array(5).fill('-02-28T23:00:00.000Z'));
    expect(await call('analyze', { path: 'types/hook.yaml', text: read('types/hook.yaml') })).toMatchObject({
      callsOut: true,
    });
  });

  test('tells what a formula may name at each place, even with errors elsewhere', async () => {
    const scope = async (...at: (string | number)[]) => {
      const { names, functions } = await call('scope', { path, text: text.replace('id: orderNo', 'id: wrong'), at });
      return [
        ...functions,
        ...names.flatMap(({ text, members }) => [text, ...members.map((each) => `${text}.${each.text}`)]),
      ];
    };

    const inSet = await scope('steps', 2, 'steps', 2, 'set', 'paid');
    expect(inSet).toEqual(
      expect.arrayContaining([
        'line.sku',
        'customer.email',
        '$lookUpProduct.price',
        '$target.total',
        '$message.id',
        'KEEP',
      ]),
    );
    expect(inSet).not.toContain('GOTOSTEP');

    const inWhen = await scope('steps', 1, 'when');
    expect(inWhen).toContain('GOTOSTEP');
    for (const absent of ['line', '$target', 'KEEP']) expect(inWhen).not.toContain(absent);

    const publishing = `${text}  - { name: tell, publish: order.paid, body: { orderNo: orderNo } }\n`;
    const { names } = await call('scope', { path, text: publishing, at: ['steps', 3, 'body', 'orderNo'] });
    expect(names.map(({ text }) => text)).toContain('$addOrder');
  });

  test('has suggestions by name and by foreign key', async () => {
    const { suggestions } = await call('suggest', { path, text, at: ['steps', 2, 'steps', 1] });
    expect(suggestions).toEqual([
      { column: 'order_id', formula: '$addOrder.id', isKey: true },
      { column: 'position', formula: 'position', isKey: true },
      { column: 'sku', formula: 'line.sku', isKey: false },
      { column: 'quantity', formula: 'line.quantity', isKey: false },
    ]);
  });

  test('is traced with the value of each formula, and leaves nothing behind', async () => {
    const draft = text.replace('line.quantity * $', '2 * line.quantity * $');
    const { trace, formulas } = await call('trace', { path, text: draft, body });
    const values = (key: string) => formulas.find(({ at }) => at.at(-1) === key)?.results.map((result) => result.text);

    expect(trace.status).toBe('success');
    expect([values('amount'), values('email')]).toEqual([['123', '12'], ['***']]);
    expect((await db.query('select from orders')).rows).toEqual([]);
    await expect(call('trace', { path, text: text.replace('lines\n', 'lanes\n'), body })).rejects.toThrow(
      /^409.*lanes/,
    );
  });

  test('has values for every row of its sample, also where a row does not reach the formula', async () => {
    const text = `type: doubled
source: { fields: { n: integer } }
steps: [{ name: a, when: n < 8, sql: "select :n::int", params: { n: n * 2 } }]`;
    const body = JSON.stringify([1, 2, 3, 4, 5, 6, 7, 8].map((n) => ({ n })));
    const { formulas } = await call('trace', { path: 'types/doubled.yaml', text, body });

    expect(formulas.find(({ at }) => at.at(-1) === 'n')?.results.slice(-2)).toEqual([
      { row: 7, text: '14', isError: false },
      { row: 8, text: '16', isError: false },
    ]);
  });
});

describe('a sample', () => {
  const draft = { path: 'types/menu.yaml', text: 'type: menu\nsteps: [{ name: a, sql: select 1 }]' };

  test.each([
    [
      'json',
      '\uFEFF{ "n": 2, "price": 20.00, "lines": [{ "on": "2026-01-31" }] }',
      { n: 'integer', price: 'decimal', lines: { list: { fields: { on: 'date' } } } },
    ],
    ['csv', 'zip;since\r\n01234;\r\n99999;2026-01-31\r\n', { zip: 'text', since: 'date' }],
    ['xml', '<order><no>1</no><sku>A</sku><sku>B</sku></order>', { no: 'text', sku: { list: 'text' } }],
    ['json', '{ "half', {}],
  ])('in %s offers its fields: %j', async (format, body, fields) => {
    expect(await call('sampleFields', { ...draft, body, contentType: `application/${format}` })).toEqual({ fields });
  });

  test("in a file is read in the type's encoding", async () => {
    writeFileSync(join(dir, 'samples/menu.csv'), Buffer.from('name\ncafé\n', 'latin1'));
    const { samples } = await call('samples', { ...draft, text: `${draft.text}\nsource: { encoding: windows-1252 }` });
    expect(samples[0]?.body).toBe('name\ncafé\n');
  });

  test('that is pasted keeps its letters, whatever encoding it declares', async () => {
    const sample = '<?xml version="1.0" encoding="ISO-8859-1"?><d><code>C</code><name>Café</name></d>';
    await call('createType', { table: 'departments', type: 'pasted', sample });
    expect(read('tests/pasted.yaml')).toContain('name: "Café"');
  });
});

test("a workflow's formulas have values before it has run", async () => {
  const path = 'workflows/nightly.yaml';
  const { formulas } = await call('evaluateWorkflow', { path, text: read(path).replace('2000-01-01', '1999-12-31') });
  const value = (key: string) => formulas.find(({ at }) => at.at(-1) === key)?.results[0]?.text;
  expect([value('if'), value('since')]).toEqual(['false', '"1999-12-31"']);
});

test('every function has its help', async () => {
  const { functions } = await get('designer/reference');
  expect(functions.filter(({ help }) => help.length < 10)).toEqual([]);
  expect(functions.find(({ name }) => name === 'ABS').help).toBe(
    'The number without its sign. For example: ABS(-0.5) → 0.5',
  );
});

test('a kept test of a failure expects its reason', async () => {
  const kept = await call('keepTest', { type: 'product.updated', name: 'no sku', body: '{ "name": "Tea" }' });
  expect(read(kept.path)).toMatch(/status: failed\n +reason: .*sku/);
});

test('a new type has its sample in its test, a kept test is given what the sample met, and a run names the one that fails', async () => {
  const sample = 'code,name\nTEA,"Tea, loose"\n';
  const created = await call('createType', { table: 'departments', sample });
  expect((await call('samples', { path: created.path, text: read(created.path) })).samples[0]?.body).toBe(sample);

  // This file gives its tests the very products that `dev` has.
  writeFileSync(join(dir, 'tests/order.placed.yaml'), read('tests/orders.yaml'));
  const kept = await call('keepTest', { type: 'order.placed', name: 'an order', body });
  expect(kept.path).toBe('tests/order.placed.kept.yaml');
  expect(read(kept.path)).toMatch(/given:\n +products:\n +- sku: BEANS-1KG[\s\S]*total: 67\.5\n/);
  writeFileSync(join(dir, kept.path), read(kept.path).replace('total: 67.5', 'total: 1'));

  const { tests } = await call('runTests', { subject: 'order.placed' });
  expect(tests.filter(({ failures }) => failures.length > 0)).toMatchObject([{ name: 'an order', path: kept.path }]);
  expect(tests.length).toBeGreaterThan(1);
});
