import { expect, test } from 'vitest';
import { bodyTypesOf } from '../../src/authoring/body-types.js';
import { parseType } from '../../src/definition/parse-type.js';

function bodyOf(source: object): string {
  const type = parseType(JSON.stringify({ type: 't', source, steps: [{ name: 's', sql: 'select' }] }));
  return bodyTypesOf([type]).replace(/\s+/g, ' ');
}

test('a body is typed as its producer writes it, not as formulas read it', () => {
  const fields = {
    batch: { type: 'text', from: '/meta.batch-id', required: true },
    at: { type: 'timestamp', format: 'epochMillis' },
    tags: { list: 'text', required: true },
  };

  expect(bodyOf({ root: 'data', rows: 'items', fields })).toContain(
    '"t": { data: { items: OneOrMany<{ at?: number | bigint | null; tags: ReadonlyArray<string>; }>; }; ' +
      'meta: { "batch-id": string; }; };',
  );
});

test('a body in another format is text or bytes', () => {
  expect(bodyOf({ format: 'csv', fields: { k: 'text' } })).toContain('"t": string | Uint8Array;');
});
