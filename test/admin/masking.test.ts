import { expect, test } from 'vitest';
import { maskEnvelope, showBody } from '../../src/admin/messages/masking.js';
import { parseType } from '../../src/definition/parse-type.js';

const { source } = parseType(`
type: card
source:
  root: data
  fields: { name: text, card: { type: text, sensitive: true } }
steps: [{ name: save, sql: select 1 }]`);

test.each([
  ['{"data": {"Card": 4111}}', 'application/json', 'masked', '{"data":{"Card":"***1"}}'],
  ['{"misplaced": {"card": 4111}}', 'application/json', 'masked', '{"misplaced":{"card":"***1"}}'],
  ['{"data": {"card": 4111', 'application/json', 'withheld', null],
  ['name,card\nx,4111\n', 'text/csv', 'rows', '[{"name":"x","card":"***"}]'],
])('%j as %s is shown %s', (text, contentType, bodyForm, body) => {
  expect(showBody([source], Buffer.from(text), { contentType })).toMatchObject({ bodyForm, body });
});

test('a header that holds a credential is masked', () => {
  const { headers } = maskEnvelope({ headers: { Authorization: 'Basic abc', 'x-api-key': 'abc', tenant: 'north' } });
  expect(headers).toEqual({ Authorization: '***', 'x-api-key': '***', tenant: 'north' });
});
