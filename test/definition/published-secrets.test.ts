import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { loadConfig } from '../../src/definition/load.js';
import { folderWith } from './support.js';

const CARD = { type: 'text', sensitive: true };
const SECRET = "SECRET('PEPPER')";

async function load(definitions: Record<string, object>) {
  const files = Object.entries({ 'rowgate.yaml': { secrets: ['PEPPER'] }, ...definitions });
  const dir = await folderWith(Object.fromEntries(files.map(([path, each]) => [path, stringify(each)])));
  const { types } = await loadConfig(dir, { PEPPER: 'pepper' });
  return Object.fromEntries(types.map(({ name, source }) => [name, source.publishedSecrets?.body]));
}

function relay(type: string, next: object, keys: object = {}) {
  return { type, source: { fields: { word: 'text', no: 'text' } }, steps: [{ name: 'pass', ...next }], ...keys };
}

test.each([
  ['buyer', true],
  ['buyer.name', false],
  ['ISNULL(buyer.card)', false],
  ['$message.body.buyer.card', true],
  ['$save.card', true],
  ['$save.name', false],
  ['$shared.key', true],
  ['$shared.plain', false],
  ['line', true],
  ['line.sku', false],
])('publishing %s hands on a secret: %s', async (value, isSecret) => {
  const fields = {
    buyer: { fields: { name: 'text', card: CARD } },
    lines: { list: { fields: { sku: 'text', pin: CARD } } },
  };
  const steps = [
    { name: 'save', insert: 'buyers', set: { name: 'buyer.name', card: 'buyer.card' } },
    { name: 'shared', use: 'keys' },
    { name: 'each', forEach: 'lines', as: 'line', steps: [{ name: 'pass', publish: 'b', body: { word: value } }] },
  ];

  const { b } = await load({
    'steps/keys.yaml': { steps: [{ name: 'none', sql: 'select 1' }], result: { key: SECRET, plain: 1 } },
    'types/a.yaml': { type: 'a', source: { fields }, steps },
    'types/b.yaml': relay('b', { sql: 'select 1' }),
  });
  expect(b).toEqual(isSecret ? ['word'] : undefined);
});

test('a secret is followed through an exchange, a header, a workflow and a circle', async () => {
  const secrets = await load({
    'types/a.yaml': relay('a', { publish: 'told', exchange: 'news', body: { word: SECRET, no: 'no' } }),
    'types/b.yaml': relay('b', { publish: 'c', headers: { Proof: 'word' } }, { bind: [{ exchange: 'news' }] }),
    'types/c.yaml': relay('c', { publish: 'w', body: { given: '$message.headers.proof' } }),
    'workflows/w.yaml': {
      workflow: 'w',
      variables: { given: '', no: '' },
      tasks: [{ name: 'pass', publish: 'a', body: { word: '$$given', no: '$$no' } }],
    },
  });
  expect(secrets).toEqual({ a: ['word'], b: ['word'], c: [] });
});

test('a secret and a setting may come from a file', async () => {
  const dir = await folderWith({
    'rowgate.yaml': `secrets: [PEPPER]\nconnections: { tax: { url: "\${TAX_URL}" } }`,
    pepper: 'hot\n',
    url: 'https://tax.example\n',
  });

  const { settings } = await loadConfig(dir, { PEPPER_FILE: join(dir, 'pepper'), TAX_URL_FILE: join(dir, 'url') });
  expect([settings.secrets.get('PEPPER'), settings.connections.get('tax')?.url]).toEqual([
    'hot',
    'https://tax.example',
  ]);
});
