import { writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { DefinitionError } from '../../src/definition/definition-error.js';
import { jsonSchemaOf } from '../../src/definition/json-schema.js';
import { loadConfig } from '../../src/definition/load.js';
import { folderWith } from './support.js';

function typeText(name: string, keys = '', step = 'sql: select 1'): string {
  return `type: ${name}\n${keys}\nsteps: [{ name: s, ${step} }]`;
}

/** Each problem as `file:line message`. */
async function problemsIn(files: Record<string, string | Buffer>): Promise<string[]> {
  const dir = await folderWith(files);
  const error = await loadConfig(dir, {}).catch((thrown: unknown) => thrown);

  expect(error).toBeInstanceOf(DefinitionError);
  return (error as DefinitionError).problems.map(
    ({ location, message }) => `${relative(dir, location.file)}:${location.line} ${message}`,
  );
}

test('types inherit from rowgate.yaml, key by key', async () => {
  const dir = await folderWith({
    'rowgate.yaml': `timezone: \${ZONE}\nretention: 30d\nlimits: { rows: 10 }
defaults: { commit: message, retry: { attempts: 2, delays: [3s] } }\nqueues:\n  \${STAGE}.a: { unaccepted: ignore }`,
    'types/a.yaml': typeText('a', `queue: \${STAGE}.a\nretry: { attempts: 5 }`),
    'types/more/b.yml': typeText('b', 'commit: step'),
    'types/._a.yaml': '\0',
    'schema.sql': '\uFEFFselect 1',
  });

  expect(await loadConfig(dir, { ZONE: 'Asia/Tokyo', STAGE: 'x' })).toMatchObject({
    schemaSql: 'select 1',
    settings: { queues: new Map([['x.a', { unaccepted: 'ignore' }]]) },
    types: [
      { commit: 'message', timezone: 'Asia/Tokyo', retry: { attempts: 5, delaysMs: [3000] } },
      { commit: 'step', retentionMs: 2_592_000_000, source: { limits: { rows: 10, depth: 64 } } },
    ],
  });
});

test("a published message goes to its type's queue", async () => {
  const dir = await folderWith({
    'types/a.yaml': typeText('a', '', 'publish: b'),
    'types/b.yaml': typeText('b', 'queue: elsewhere', 'publish: audit, exchange: events'),
  });
  const { types } = await loadConfig(dir, {});

  expect(types.map((type) => type.steps[0])).toMatchObject([
    { destination: { queue: 'elsewhere' } },
    { destination: { exchange: 'events', routingKey: 'audit' } },
  ]);
});

test('the problems of all files, and those between files, come at once', async () => {
  expect(
    await problemsIn({
      'rowgate.yaml': 'timezon: UTC\nqueues: { shoop: { unaccepted: ignore } }',
      'types/a.yaml': typeText('order', 'queue: shop', 'publish: refnud'),
      'types/b.yaml': typeText('refund', "queue: shop\naccept: $message.name = 'refund'"),
      'types/c.yaml': typeText('refund'),
    }),
  ).toEqual([
    'rowgate.yaml:1 Unknown key "timezon". Did you mean "timezone"?',
    'rowgate.yaml:2 Unknown queue "shoop". Did you mean "shop"?',
    expect.stringMatching(/^types.a.yaml:2 .*reads the queue "shop" too/),
    expect.stringMatching(/^types.a.yaml:3 Unknown type "refnud". Did you mean "refund"/),
    expect.stringMatching(/^types.c.yaml:1 .*already defined at .*b.yaml:1:7/),
  ]);
});

test('a file in another encoding is named, and the types that publish to it are not blamed', async () => {
  const files = { 'types/a.yaml': typeText('a', '', 'publish: b'), 'types/b.yaml': Buffer.from('type: é', 'latin1') };
  expect(await problemsIn(files)).toEqual([expect.stringMatching(/^types.b.yaml:1 .*Save it as UTF-8/)]);
});

test('a missing folder is a problem, not an empty config', async () => {
  await expect(loadConfig(join(await folderWith({}), 'nowhere'), {})).rejects.toThrow('no such config folder');
});

test.each([
  ['extensions.ts', (n: number) => `export const scripts = { answer: (): number => ${n} };`],
  ['extensions.js', (n: number) => `export default { scripts: { answer: () => ${n} } };`],
  ['extensions.js', (n: number) => `module.exports = { scripts: { answer: () => ${n} } };`],
])('%s is read afresh by each load (%#)', async (file, source) => {
  const dir = await folderWith({ 'types/a.yaml': typeText('a', '', 'script: answer') });

  for (const answer of [1, 2]) {
    await writeFile(join(dir, file), source(answer));
    const { extensions } = await loadConfig(dir, {});
    expect(extensions.scripts?.answer?.({}, undefined as never)).toBe(answer);
  }
});

test.each([
  ['\nexport const scripts = {;', /^extensions.ts:2 This cannot be loaded/],
  ['\n\nthrow new Error("no licence");', /^extensions.ts:3 .*no licence/],
  ['export const scripts = { answer: 42 };', /scripts.answer is not a function/],
  ['export const functions = { upper: () => 1 };', /built-in/],
  ['export const functions = { rate: async () => 1 };', /cannot wait/],
])('the extensions %j are refused', async (source, expected) => {
  const files = { 'extensions.ts': source, 'types/a.yaml': typeText('a', '', 'script: answer') };
  expect(await problemsIn(files)).toEqual([expect.stringMatching(expected)]);
});

test('the JSON Schema describes each key and allows no others', () => {
  for (const kind of ['type', 'settings'] as const) {
    const schema = jsonSchemaOf(kind);

    expect(schema).toMatchObject({ additionalProperties: false, properties: { retention: {} } });
    expect(Object.entries(Object(schema.properties)).filter(([, key]) => !Object(key).description)).toEqual([]);
  }
});

test.each(['+02:00', '-05', 'PST', 'ist', 'CET', 'EST', 'SystemV/EST5'])(
  'the time zone %s is refused',
  async (zone) => {
    expect(await problemsIn({ 'rowgate.yaml': `timezone: "${zone}"` })).toEqual([
      expect.stringMatching(/^rowgate.yaml:1 .*one thing to Postgres.*Europe\/Berlin/),
    ]);
  },
);

test('a reference to the environment that stays literal is pointed out where it stands', async () => {
  const dir = await folderWith({
    'types/a.yaml': `type: a
queue: \${STAGE}.a
source: { fields: { k: { type: text, default: "\${ONE}" } } }
steps:
  - name: s
    sql: select :a, :b, '\${TWO}'
    params:
      a: k & '\${THREE}'
      b: { value: ["\${FOUR:-x}"] }`,
  });
  const { warnings } = await loadConfig(dir, { STAGE: 'test' });

  expect(warnings.map(({ location, message }) => `${location.line} ${message.split(' stays')[0]}`)).toEqual([
    `3 \${ONE}`,
    `6 \${TWO}`,
    `8 \${THREE}`,
    `9 \${FOUR:-x}`,
  ]);
});
