import axe from 'axe-core';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { useShop } from '../admin/shop.js';
import { describeWith } from '../support/servers.js';
import { eventually } from '../worker/trail-site.js';
import { useAnalyst } from './analyst.js';
import { HAS_NO_BROWSER, useOperator } from './operator.js';

const SCHEMA = `
  create table customers (id int generated always as identity primary key, email text not null unique);
  create table orders (id int generated always as identity primary key, order_no text not null unique,
    customer_id int references customers);
  create table products (sku text primary key, price numeric not null);
  create table order_lines (order_id int not null references orders, sku text not null, amount numeric not null);
  insert into products values ('TEA', 2.5)`;

const SAMPLE = '{ "orderNo": "A-1", "email": "Ann@Mill.example", "lines": [{ "sku": "TEA", "quantity": 3 }] }';

const PRICE = `# Prices come from the roastery.
type: price
source:
  fields: { sku: text, price: decimal }

steps:
  - name: find # The first step
    seek: products
    match: &bySku { sku: sku }

  - name: keep
    update: products
    match: *bySku
    set: { price: $find.price + price }

  - name: note
    use: note
`;

const MARKUP = '<img src=x onerror=alert(1)>';

describe.skipIf(HAS_NO_BROWSER)('in Chromium', () => {
  describe('the designer of rowgate dev', () => {
    const analyst = useAnalyst({
      'schema.sql': SCHEMA,
      'types/price.yaml': PRICE,
      'steps/note.yaml': 'steps:\n  - { name: say, sql: select 1 }\n',
      'definitions.ts': `export const coded = { type: 'coded', steps: [{ name: 'one', sql: 'select 1' }] };`,
    });
    const { page, button, shows, control, field, card, choose, add, addStep, complete, rename } = analyst;
    const { tab, overtype, yaml, save, read, write, openFile } = analyst;
    const type = (text: string) => page().keyboard.type(text);
    const optionsOf = (label: string) => control(label).locator('option').allTextContents();

    /** Another type of that text, so that each test has a history of its own. */
    async function openCopy(name: string, text = PRICE): Promise<string> {
      const copy = text.replace('type: price', `type: ${name}`);
      write(`types/${name}.yaml`, copy);
      await openFile(`types/${name}.yaml`);
      return copy;
    }

    test("the operators' pages do not load it", async () => {
      const loaded = () =>
        page().evaluate<string[]>(`performance.getEntriesByType('resource').map(({ name }) => name)`);
      await analyst.open('type?type=price');
      await analyst.node('find').waitFor();
      expect((await loaded()).filter((address) => address.includes('designer'))).toEqual([]);

      await page().getByRole('link', { name: 'Designer' }).click();
      await button('Start from a table').waitFor();
      expect((await loaded()).some((address) => /designer.*\.js$/.test(address))).toBe(true);
    });

    test('a type with a lookup, a branch, a loop and a retry is built by clicks and typing, and runs', async () => {
      await page().setViewportSize({ width: 1400, height: 1500 });
      await button('Start from a table').click();
      await control('Name').fill('order.placed');
      await page().locator('dialog select').selectOption('orders');
      await control('Sample message').fill(SAMPLE);
      await analyst.confirm('Create');

      await button('email').click();
      await button('lines').click();
      await control('email is required').check();

      await addStep('before save', 'Seek');
      await choose('Seek', 'customers');
      await add('Match', 'email ← email');
      await overtype('email', '');
      await type('LOW');
      await complete('LOWER');
      await page().locator('.help').getByText('LOWER(text)').waitFor();
      await type('emial');
      await control('email').locator('.underlined').getByText('emial').waitFor();
      await field('Match').getByText('Did you mean "email"?').waitFor();
      await shows('seekCustomers › match › email');
      await overtype('email', 'LOWER(email)');
      await field('Match').getByText('= "ann@mill.example"').waitFor();

      await addStep('before save', 'Insert');
      await choose('Insert', 'customers');
      await add('Set', 'email ← email');

      await card('seekCustomers').click();
      await choose('Action on one', 'go to save');

      await card('save').click();
      expect((await optionsOf('Action on zero')).filter((words) => /go to|item/.test(words))).toEqual([]);
      await add('Set', 'customer_id ←');
      await overtype('customer_id', '');
      await type('COALESCE($seekCustomers.');
      await complete('id');
      await type(', $insertCustomers.id');

      await card('seekCustomers').click();
      await rename('Name of the step', 'known');

      await addStep('at the end', 'For each');
      await complete('lines');
      await addStep('at the end of forEach', 'Seek');
      await choose('Seek', 'products');
      await add('Match', 'sku ← item.sku');
      await choose('Action on zero', 'end job: retry');
      await choose('Log on zero', 'text');
      await overtype('Log text on zero', 'No product {item.sku} yet');
      await button('Retry').click();
      await control('Attempts').fill('3');

      await addStep('at the end of forEach', 'Insert');
      await choose('Insert', 'order_lines');
      await button('Take all 2 suggestions').click();
      await add('Set', 'amount');
      await overtype('amount', 'item.quantity * $seekProducts.price');
      await card('insertOrderLines').getByText('amount = 7.5').waitFor();

      await overtype('Sample', SAMPLE.replace('TEA', 'JAM'));
      await page().getByRole('region', { name: 'Try it' }).getByText('No product JAM yet').first().waitFor();
      await card('insertOrderLines').getByText('not reached').waitFor();
      await overtype('Sample', SAMPLE);
      await card('insertOrderLines').getByText('amount = 7.5').waitFor();

      await button('Keep as a test').click();
      await control('What the test shows').fill('an order gets its lines');
      await analyst.confirm('Keep');
      await tab('Tests');
      await button('Run its tests').click();
      await shows('2 tests passed, 0 failed.');

      expect(parse(read('types/order.placed.yaml')).steps).toEqual([
        { name: 'known', seek: 'customers', match: { email: 'LOWER(email)' }, on: { one: { goto: 'save' } } },
        { name: 'insertCustomers', insert: 'customers', set: { email: 'email' } },
        {
          name: 'save',
          upsert: 'orders',
          match: { order_no: 'orderNo' },
          set: { customer_id: 'COALESCE($known.id, $insertCustomers.id)' },
        },
        {
          name: 'forEach',
          forEach: 'lines',
          steps: [
            {
              name: 'seekProducts',
              seek: 'products',
              match: { sku: 'item.sku' },
              on: { zero: { endJob: 'retry', log: 'No product {item.sku} yet' } },
              retry: { attempts: 3 },
            },
            {
              name: 'insertOrderLines',
              insert: 'order_lines',
              set: { order_id: '$save.id', sku: 'item.sku', amount: 'item.quantity * $seekProducts.price' },
            },
          ],
        },
      ]);
      expect(read('tests/order.placed.yaml')).toContain('amount: 7.5');

      // Once a real message has added the customer, the sample takes the branch.
      expect((await analyst.cli(['publish', 'order.placed'], SAMPLE.toLowerCase().replace('tea', 'TEA'))).code).toBe(0);
      await tab('Try it');
      await eventually(async () => {
        await button('Run again').click();
        return card('insertCustomers').textContent();
      }).toContain('not reached');
    });

    test("a check rejects a row of a CSV sample, a field's new name follows, and outcomes show their defaults", async () => {
      write('samples/checked.csv', 'sku,price\nTEA,1\nTEA,-1\n');
      await openCopy('checked');
      await tab('Checks');
      await button('Condition').click();
      await overtype('Condition', 'price > 0');
      await card('Each row of the message').getByText('rejected').waitFor();
      await choose('Row', 'Row 1');
      await card('keep').getByText('price = 3.5').waitFor();

      await tab('Variables');
      await rename('Add to Variables', 'twice');
      await type('price * 2');
      await tab('Fields');
      await rename('Name of price', 'rise');
      expect(parse(await yaml())).toMatchObject({
        checks: [{ condition: 'rise > 0' }],
        variables: { twice: 'rise * 2' },
      });

      await card('keep').click();
      const defaults = () =>
        field('Flow control').locator('tbody').first().locator('.default option:checked').allTextContents();
      expect(await defaults()).toEqual(['next row', 'yes', 'rollback']);
      await choose('Action on one', 'go to note');
      expect(await defaults()).toEqual(['continue', 'no', 'none']);

      expect(await optionsOf('Action on one')).not.toContain('go to find');
      await tab('Settings');
      await button('Loops').click();
      await control('Max').fill('5');
      await card('keep').click();
      expect(await optionsOf('Action on one')).toContain('go to find');
      await save();
    });

    test('the diagram, the forms and the text share one history, and a change touches only its lines', async () => {
      const original = await openCopy('history', `\uFEFF${PRICE.replaceAll('\n', '\r\n')}`);
      const shown = original.slice(1).replaceAll('\r\n', '\n');

      await card('find').click();
      await rename('Name of the step', 'lookUp');
      await card('note').dragTo(button('Add a step before lookUp'));
      await button('Copy the step').click();
      await card('note2').press('Delete');
      await control('YAML').getByText('roastery').click();
      await page().keyboard.press('End');
      await type(' Daily.');
      const edited = await yaml();
      expect(parse(edited).steps.map(({ name }: any) => name)).toEqual(['note', 'lookUp', 'keep']);

      while (await button('Undo').isEnabled()) await page().keyboard.press('Control+z');
      expect(await yaml()).toBe(shown);
      await button('Redo').click();
      await save();
      expect(read('types/history.yaml')).toBe(original.replaceAll('find', 'lookUp'));

      while (await button('Redo').isEnabled()) await button('Redo').click();
      expect(await yaml()).toBe(edited);
      await save();
    });

    test('a change on disk shows by itself, and a conflict loses neither side', async () => {
      const path = 'types/conflict.yaml';
      const original = await openCopy('conflict');
      write(path, original.replace('name: note', 'name: tell'));
      await card('tell').waitFor();

      await card('keep').click();
      await overtype('price', 'price * 2');
      write(path, original.replace('name: note', 'name: report'));
      await card('report').waitFor();
      expect(await yaml()).toContain('price * 2');

      const theirs = original.replace('$find.price + price', 'price * 3');
      write(path, theirs);
      await page().keyboard.press('Control+s');
      await button('Compare and choose').click();
      expect(read(path)).toBe(theirs);
      expect(await analyst.dialog().locator('pre').allTextContents()).toEqual([
        '    set: { price: price * 2 }',
        '    set: { price: price * 3 }',
      ]);
      await analyst.confirm('Merge');
      await save();
      expect(read(path)).toBe(theirs.replace('* 3', '* 2'));

      await button('Undo').click();
      expect(await yaml()).toBe(theirs);
      await save();
    });

    test('in a long type, a jump can be chosen to the last step too', async () => {
      const more = Array.from({ length: 40 }, (_, n) => `  - { name: s${n}, sql: select 1 }\n`).join('');
      await openCopy('long', PRICE + more);
      await card('find').click();
      await control('Action on zero').focus();
      await choose('Action on zero', 'go to s39');
      await save();

      expect(parse(read('types/long.yaml')).steps[0].on).toEqual({ zero: { goto: 's39' } });
    });

    test('a part that is written elsewhere says where to change it', async () => {
      await openFile('types/price.yaml');
      await card('keep').click();
      await field('Match').getByText('This comes from the anchor &bySku').waitFor();
      expect(await control('sku').getAttribute('aria-readonly')).toBe('true');
      await button('Change it on line 9').click();
      expect(await control('Name of the step').inputValue()).toBe('find');

      await card('note').click();
      await page().getByRole('link', { name: 'steps/note.yaml' }).click();
      await card('say').waitFor();

      await openFile('definitions.ts(coded)');
      await shows('Change it in definitions.ts');
      expect(await button('Add a step at the end').count()).toBe(0);
    });

    test('a file with an error opens as text, with the error at its line, and other types still run', async () => {
      await openCopy('broken', PRICE.replace('seek: products', 'seek: [products'));
      await control('YAML').locator('.finding').waitFor();
      expect(await page().locator('.step-card').count()).toBe(0);

      await openFile('types/price.yaml');
      await card('find').locator('.outcome').waitFor();
      await openFile('types/broken.yaml');

      await control('YAML')
        .getByText('[')
        .first()
        .click({ position: { x: 1, y: 5 } });
      await page().keyboard.press('Delete');
      await type('x');
      await control('YAML')
        .locator('.cm-line:has-text("seek: xproducts") + .finding')
        .getByText('"products"')
        .waitFor();
      await page().keyboard.press('Backspace');
      await shows('No problems.');
      await button('Both').click();
      await card('find').waitFor();
      await save();
    });

    test("a definition's text stays text, and axe-core finds no serious fault in either theme", async () => {
      const steps = [{ name: 'say', description: MARKUP, when: `'${MARKUP}' <> sku`, sql: `select '${MARKUP}'` }];
      const source = { fields: { sku: 'text', 'Unit price': 'text', [MARKUP]: 'text' } };
      await openCopy('markup', JSON.stringify({ type: 'markup', source, steps, variables: { [MARKUP]: 'sku' } }));
      await control('Sample').getByText('Unit price').waitFor();
      await overtype('Sample', JSON.stringify({ sku: MARKUP.repeat(2) }));
      await page().setViewportSize({ width: 1280, height: 800 });
      await page().evaluate(axe.source);

      async function inspect(): Promise<void> {
        expect(await page().locator('main img').count()).toBe(0);
        for (const theme of ['light', 'dark']) {
          await page().evaluate(`document.documentElement.dataset.theme = '${theme}'`);
          const { violations } = await page().evaluate<axe.AxeResults>(`axe.run({ resultTypes: ['violations'] })`);
          const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
          expect(serious.map(({ id, nodes }) => `${theme}: ${id} at ${nodes[0]?.html}`)).toEqual([]);
        }
      }

      await button('Files').click();
      await card('say').getByText(`select '${MARKUP}'`).waitFor();
      await card('say').locator('.outcome').waitFor();
      await inspect();

      await card('say').click();
      await overtype('When', '');
      await type('U');
      await complete('Unit price');
      expect(await control('When').textContent()).toBe('`Unit price`');
      await overtype('When', `\`${MARKUP}!\``);
      await field('When').locator('.finding').getByText(MARKUP).waitFor();
      await inspect();
    });
  });

  describeWith(['postgres', 'redis'], 'the designer of a worker', () => {
    const { worker } = useShop();
    const { page, open, button } = useOperator(worker);

    test('shows the same views, and changes nothing', async () => {
      const writes: string[] = [];
      page().on('request', (request) => request.method() === 'GET' || writes.push(request.url()));

      await open('designer');
      await page().getByRole('link', { name: 'order', exact: true }).click();
      await page().locator('.step-card[data-name="addOrder"]').click();
      const before = await page().locator('.cm-line').allTextContents();

      for (const label of ['quantity', 'YAML']) {
        await page().getByRole('textbox', { name: label, exact: true }).click();
        await page().keyboard.type('x');
      }
      expect(await page().locator('.cm-line').allTextContents()).toEqual(before);
      expect(await page().locator('.panel :is(select:enabled, input:read-write, .chip), .slot').count()).toBe(0);
      expect(await button('New').or(button('Saved')).count()).toBe(0);
      expect(writes).toEqual([]);
    });
  });
});
