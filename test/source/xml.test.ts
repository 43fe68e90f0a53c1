import { expect, test } from 'vitest';
import { decodeBody } from '../../src/source/decode-body.js';
import { expectUnreadable, field, fileRows, list, object, read, sourceOf } from './sources.js';

const line = list(object(field('sku', 'text', { from: '@sku' }), field('quantity', 'integer', { from: '#text' })));
const orders = sourceOf(
  [
    field('id', 'integer', { from: '@id' }),
    field('note'),
    field('line', line),
    field('shop', 'text', { from: '/shop' }),
  ],
  { format: 'xml', rows: 'orders.order' },
);
const note = sourceOf([field('note')], { format: 'xml' });

test('rows lie below the root, with attributes, single-element lists and no prefixes', async () => {
  const text = `<?xml version="1.0"?>
    <x:export xmlns:x="urn:x"><x:orders>
      <x:order
        x:id="1"><note lang="en">a &amp; <![CDATA[<b>]]></note><line sku="A"> 2 </line></x:order>
      <Order id="2"><note/><line sku="A">1</line><line>3</line></Order>
    </x:orders><shop>s</shop></x:export>`;

  expect(await read(orders, text)).toEqual([
    { id: 1, note: 'a & <b>', line: [{ sku: 'A', quantity: 2 }], shop: 's' },
    { id: 2, note: null, line: [{ sku: 'A', quantity: 1 }, { quantity: 3 }], shop: 's' },
  ]);
  expect((await fileRows(orders, text)).map((row) => row.line)).toEqual([3, 5]);
});

test('with no path the root element is the row, and the body', async () => {
  expect(await read(note, '<a><note>n</note></a>')).toEqual([{ note: 'n' }]);
  expect(decodeBody(note, Buffer.from('<a><note>n</note></a>')).body).toEqual({ note: 'n' });
});

test('an empty holder has no rows, but a path that matches nothing is an error', async () => {
  expect(await read(orders, '<export><orders/></export>')).toEqual([]);
  await expectUnreadable(orders, '<export><orders><item/></orders></export>', /"orders.order" \(source\.rows/);
});

test('a wrapper is not taken for the only element of its list', async () => {
  const source = sourceOf([field('lines', list(object(field('sku'))))], { format: 'xml' });

  expect(await read(source, '<a><lines><line><sku>A</sku></line></lines></a>')).toEqual([
    expect.stringContaining('from:'),
  ]);
});

test('a repeated element does not fit a single value', async () => {
  expect(await read(note, '<a><note>1</note><note>2</note></a>')).toEqual([expect.stringContaining('is a list')]);
});

test.each([
  ['external', '<!ENTITY e SYSTEM "secret.txt">'],
  ['nested', '<!ENTITY d "ha"><!ENTITY e "&d;&d;&d;">'],
])('an %s entity is refused, not expanded', async (_, declaration) => {
  await expectUnreadable(note, `<!DOCTYPE a [${declaration}]>\n<a><note>&e;</note></a>`, /Line 2.*undefined entity/);
});

test.each(['<a><note>n</note>', '<a></b>', 'text', '<a/><a/>'])('%s is unreadable', async (text) => {
  await expectUnreadable(note, text, /Line 1, column \d+ is not valid XML/);
});

test('a list is rejected if none of its elements has a declared field', async () => {
  const source = sourceOf([field('l', list(object(field('sku'))))], { format: 'xml' });

  expect(await read(source, '<a><l><z>1</z></l><l><z>2</z></l></a>')).toEqual([
    expect.stringContaining('Field "l" has none of its declared fields'),
  ]);
  expect(await read(source, '<a><l><sku>A</sku></l><l><z>2</z></l></a>')).toEqual([{ l: [{ sku: 'A' }, {}] }]);
});

test('the attributes of XML Schema are no data, whatever their prefix', async () => {
  const source = sourceOf([field('l', list(object(field('sku')))), field('type', 'text', { from: '@type' })], {
    format: 'xml',
  });
  const declared =
    '<a i:type="Order" type="t" xmlns:i="http://www.w3.org/2001/XMLSchema-instance"><l i:nil="true"/></a>';

  expect(await read(source, declared)).toEqual([{ l: null, type: 't' }]);
  expect(await read(source, '<a><l i:nil="true"/></a>')).toEqual([{ l: null }]);
});

test('blank lines may precede the declaration, and count as lines', async () => {
  const start = '\r\n\n  <?xml version="1.0"?>\n';

  expect(await read(note, `${start}<a><note>n</note></a>`)).toEqual([{ note: 'n' }]);
  await expectUnreadable(note, `${start}<a></b>`, /Line 4,/);
});
