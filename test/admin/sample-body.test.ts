import { expect, test } from 'vitest';
import { sampleBody } from '../../src/admin/types/sample-body.js';
import { loadConfig } from '../../src/definition/load.js';
import { folderWith } from '../definition/support.js';

const fields = { id: { type: 'text', from: '@id' }, city: { type: 'text', from: 'address.city' } };

test.for([
  [{ format: 'csv', csv: { delimiter: ';' }, fields: { a: 'text', b: { type: 'text', from: 'B;1' } } }, 'a;"B;1"\n;'],
  [
    { format: 'jsonl', root: 'data', rows: 'items', fields: { a: 'text', shop: { type: 'text', from: '/shop' } } },
    '{"data":{"items":[{"a":null}]},"shop":null}',
  ],
  [{ format: 'xml', fields }, '<message id="">\n  <address>\n    <city></city>\n  </address>\n</message>'],
] as const)('the sample of a type is in its own format and layout: %#', async ([source, sample]) => {
  const type = JSON.stringify({ type: 't', source, steps: [{ name: 's', sql: 'select 1' }] });
  const { types } = await loadConfig(await folderWith({ 'types/t.yaml': type }), {});

  expect(types.map((each) => sampleBody(each.source))).toEqual([sample]);
});
