import { expect, onTestFinished, test } from 'vitest';
import { postJson } from '../../src/connections/post-json.js';
import { loadConfig } from '../../src/definition/load.js';
import { folderWith } from '../definition/support.js';
import { startService } from '../support/service.js';

const URL = 'url: "http://127.0.0.1:1"';

async function load(connection: string, step = 'sql: select') {
  const dir = await folderWith({
    'rowgate.yaml': `connections: { tax: { ${connection} }, crm: { url: "postgres://127.0.0.1:1/crm" } }`,
    'types/t.yaml': `{ type: t, source: { fields: { a: text } }, steps: [{ name: s, ${step} }] }`,
  });
  return loadConfig(dir, {});
}

test.each([
  ['url: "ftp://user:8675309@host"', 'begins with http://'],
  ['url: "postgres://user:8675309#a@host/db"', 'write # as %23'],
  ['url: "postgres://user:8675309@host/db", rate: 2/s', 'only with an HTTP connection'],
  [`${URL}, rate: 20`, 'such as 20/s'],
  [`${URL}, secret: whsec_`, 'key is missing'],
  [`${URL}, secret: " "`, 'must not be empty'],
  [`${URL}, secret: 8675309`, 'Put it in quotes'],
  [`${URL}, headers: { x-key: 8675309 }`, 'Put it in quotes'],
  [`${URL}, headers: { "x key": "8675309" }`, 'name of an HTTP header'],
  [`${URL}, headers: { Content-Length: "3" }`, 'sets this header itself'],
])('the connection { %s } is refused, and no credential is quoted', async (connection, problem) => {
  const { message } = await load(connection).catch((error) => error);
  expect(message).toContain(problem);
  expect(message).not.toContain('8675309');
});

test.each([
  ['http: taxx', 'Did you mean "tax"?'],
  ['http: crm', 'needs an http(s):// URL'],
  ['seek: t, connection: tax', 'needs a postgres:// URL'],
  ['insert: t, connection: crm', 'does not go with "insert"'],
  ['http: tax, method: GET, body: { a: a }', 'A GET has no body'],
  ['http: tax, path: "https://other.example/a"', 'Write only the path'],
  ['http: tax, headers: { host: a }', 'cannot send this header'],
  ['publish: e, connection: tax, queue: q', 'not both'],
  ['publish: e, queue: q, path: /a', 'only with "connection"'],
  [`http: tax, query: { a: "SECRET('PEPPER')" }`, 'not among the "secrets"'],
])('the step { %s } is refused', async (step, problem) => {
  await expect(load(URL, step)).rejects.toThrow(problem);
});

test('a password in a URL is sent, also with a % that begins no escape', async () => {
  const service = await startService(() => ({}));
  onTestFinished(service.close);
  const { settings } = await load(`url: "${service.url.replace('//', '//user:a%23100%@')}"`);

  await postJson(settings.connections.get('tax'), { id: '1', json: '{}' });
  expect(service.calls[0].headers.authorization).toBe(`Basic ${btoa('user:a#100%')}`);
});
