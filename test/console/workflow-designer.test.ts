import axe from 'axe-core';
import { describe, expect, test } from 'vitest';
import { eventually } from '../worker/trail-site.js';
import { useAnalyst } from './analyst.js';
import { HAS_NO_BROWSER } from './operator.js';

const BUILT = `workflow: nightly
schedule: 0 2 * * *
variables:
  least: { default: 1, persistent: true }
tasks:
  - name: stock
    sql: select from products
  - name: order
    sql: select 1
    after: [{ task: stock, if: $stock.SuccessRows > $$least }]
  - name: warn
    sql: select 2
    after: [{ task: stock, on: failure }]
`;

describe.skipIf(HAS_NO_BROWSER)('in Chromium, the workflow designer', () => {
  const analyst = useAnalyst({
    'schema.sql': "create table products (sku text); insert into products values ('TEA'), ('MUG')",
  });
  const { page, button, shows, dialog, control, card, choose, complete, rename, tab, read, write, openFile, yaml } =
    analyst;
  const type = (text: string) => page().keyboard.type(text);
  const link = (from: string, to: string) => page().getByRole('button', { name: `Link from ${from} to ${to}` });

  async function addTask(after: string, name: string, sql: string): Promise<void> {
    await button(`Add a task after ${after}`).click();
    await dialog().getByRole('button', { name: /^SQL/ }).click();
    await control('SQL').fill(sql);
    await rename('Name of the task', name);
  }

  test('builds a workflow with a conditional link by clicks and typing, and runs it', async () => {
    await analyst.open('designer');
    await button('New').click();
    await button('Workflow').click();
    await dialog().getByLabel('Name').fill('nightly');
    await analyst.confirm('Create');

    await card('first').click();
    await control('SQL').fill('select from products');
    await addTask('first', 'order', 'select 1');
    await addTask('start', 'warn', 'select 2');

    await tab('Variables');
    await rename('Add a variable', 'least');
    await control('Default of least').fill('1');
    await control('least is persistent').check();

    await link('first', 'order').click();
    await control('If').click();
    await type('$first.Succ');
    await complete('SuccessRows');
    await type(' > $$least');
    await link('first', 'order').getByText('if $first.SuccessRows > $$least').waitFor();

    await button('Add a task after first').dragTo(card('warn'), { steps: 4 });
    await choose('On', 'failure');
    await card('first').click();
    await rename('Name of the task', 'stock');

    await card('start').click();
    await button('Nightly').click();
    await eventually(() =>
      page()
        .getByLabel('Next times')
        .getByText(/2:00:00/)
        .count(),
    ).toBe(5);

    await button('Save and start').click();
    await card('order').getByText('succeeded').waitFor();
    await card('warn').getByText('skipped').waitFor();
    expect(read('workflows/nightly.yaml')).toBe(BUILT);

    await link('stock', 'order').click();
    await analyst.field('If').getByText('= true with the tasks of run #1').waitFor();
    await card('start')
      .getByText(/^Starts .*02:00/)
      .waitFor();
    await eventually(() => control('$$least').getAttribute('placeholder')).toBe('1');

    await control('$$least').fill('5');
    await page().locator('.start-run').getByRole('button', { name: 'Start' }).click();
    await card('order').getByText('skipped').waitFor();

    await page().evaluate(axe.source);
    expect(
      await page().evaluate(
        'axe.run().then(({ violations }) => violations.map(({ id, nodes }) => id + nodes[0].html))',
      ),
    ).toEqual([]);
  });

  test('a large workflow has no card or label on top of another', async () => {
    const tasks = Array.from({ length: 70 }, (_, n) => ({
      name: `t${n}`,
      sql: 'select 1',
      after: n < 7 ? ['start'] : [`t${n - 7}`, ...(n % 4 === 0 ? [{ task: `t${n % 6}`, if: 'TRUE' }] : [])],
    }));
    write('workflows/large.yaml', JSON.stringify({ workflow: 'large', tasks }));
    await openFile('workflows/large.yaml');
    await card('t0').waitFor();
    await page().locator('.react-flow__controls-fitview').click();
    await card('t69').waitFor();

    const boxes = await page().evaluate<Record<'left' | 'right' | 'top' | 'bottom', number>[]>(
      `[...document.querySelectorAll('.step-card, .link-label')].map((each) => each.getBoundingClientRect().toJSON())`,
    );
    const overlapping = boxes.filter((a) =>
      boxes.some((b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom),
    );
    expect(boxes.length).toBeGreaterThan(tasks.length);
    expect(overlapping).toEqual([]);
  });

  test('offers no link that would close a circle, and a link with no options is just a name', async () => {
    write('workflows/other.yaml', BUILT.replace('nightly', 'other'));
    await openFile('workflows/other.yaml');

    await card('stock').click();
    expect(await control('Add a link from').locator('option').allTextContents()).toEqual(['Add a link from…', 'start']);
    await button('Add a task after order').dragTo(card('stock'), { steps: 4 });
    await shows('order comes after stock');

    await link('stock', 'warn').click();
    await choose('On', 'default');
    await eventually(yaml).toContain('select 2\n    after: [stock]\n');

    await card('stock').click();
    await page().keyboard.press('Delete');
    await eventually(yaml).not.toContain('after');
  });
});
