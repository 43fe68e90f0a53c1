import axe from 'axe-core';
import { beforeAll, describe, expect, test } from 'vitest';
import { useShop } from '../admin/shop.js';
import { describeWith } from '../support/servers.js';
import { until } from '../support/wait.js';
import { DESKTOP, HAS_NO_BROWSER, useOperator } from './operator.js';

const PHONE = { width: 360, height: 740 };

const LONG = 'warehouse_replenishment_request_for_the_northern_region';
const LONG_ID = `${LONG}_0123456789_0123456789`;
const TASKS = Array.from({ length: 12 }, (_, index) => `load_the_daily_sales_of_shop_${index}`);

const DELIVERY = {
  type: LONG,
  source: { format: 'csv', fields: { shop: 'text', amounts: 'json' } },
  track: { [LONG]: 'shop' },
  variables: { twice: 'shop || shop' },
  steps: [
    { name: 'never', when: "shop = 'none'", sql: 'select 1' },
    { name: 'halt', when: "shop = 'halt'", sql: 'select 1', on: { success: { endJob: 'disable' } } },
    { name: 'find', seek: 'stock', match: { shop: '$$twice' }, on: { one: { goto: 'each' } } },
    { name: `${LONG}_step`, insert: 'stock', set: { shop: 'shop' } },
    {
      name: 'each',
      forEach: 'amounts',
      as: 'item',
      steps: [{ name: 'add', when: 'item <> 0', insert: 'stock', set: { amount: 'item' } }],
    },
  ],
};

const FILES = {
  'config/workflows/sales.yaml': JSON.stringify({
    workflow: `${LONG}_sales`,
    queue: `sales\${QUEUE_SUFFIX}`,
    schedule: '0 3 29 2 *',
    variables: { seconds: 0 },
    tasks: [
      { name: 'pause', sql: 'select pg_sleep(:seconds)', params: { seconds: '$$seconds' } },
      { name: 'undone', sql: 'select 1', transaction: { join: true }, after: ['pause'] },
      { name: 'never', sql: 'select 1', when: '1 = 2', after: ['pause'] },
      { name: 'inner', workflow: 'nightly', after: ['undone'] },
      ...TASKS.map((name) => ({ name, sql: 'select 1', after: [{ task: 'pause', if: '$pause.SuccessRows > 0' }] })),
    ],
  }),
  'config/checks/stock.yaml': JSON.stringify({
    check: `${LONG}_check`,
    table: 'stock',
    checks: [{ name: 'has_a_shop', notNull: ['shop'] }],
  }),
};

/** Notes each control that gets the focus, in view and with a ring, so that `unreached()` gives the others. */
const WATCH_FOCUS = `(() => {
  const controls = [...document.querySelectorAll('main :is(a, button, input, select, textarea, summary, [tabindex])')];
  const left = new Set(controls.filter((each) => each.checkVisibility() && !each.disabled));
  document.querySelector('main').focus();
  onkeyup = ({ target }) => {
    const { top, bottom } = target.getBoundingClientRect();
    if (getComputedStyle(target).outlineStyle !== 'none' && bottom > 0 && top < innerHeight) left.delete(target);
  };
  window.unreached = () => [...left].filter((each) => each.isConnected).map((each) => each.outerHTML);
})()`;
/** A field for a date and time takes seven presses. */
const SPARE_TABS = 20;

describe.skipIf(HAS_NO_BROWSER)('in Chromium', () => {
  describeWith(['postgres', 'redis'], 'every page', () => {
    const { site, worker, api, reaches, deadLetter } = useShop({
      schema: 'create table stock (shop text, amount int check (amount > 0)); insert into stock values (null, 1)',
      types: [JSON.stringify({ ...DELIVERY, queue: 'deliveries' })],
      files: FILES,
    });
    const { page, faults, open, shows, button, row, node, confirm } = useOperator(worker);

    beforeAll(async () => {
      site().queue('sales');
      await page().evaluate(axe.source);
    });

    const deliver = (key: string, line: string) =>
      api(`/messages/${LONG}`, `shop,amounts\n${line}`, { 'idempotency-key': key, 'content-type': 'text/csv' });

    /** Adds to the faults whatever is wrong with what is on show: light on a desktop, and dark on a phone. */
    async function inspect(name: string): Promise<void> {
      await until('it has loaded', () =>
        page().evaluate(`!!document.querySelector('main:has(h1):not(:has(.loading))')`),
      );

      for (const [theme, viewport] of [
        ['dark', PHONE],
        ['light', DESKTOP],
      ] as const) {
        await page().setViewportSize(viewport);
        await page().evaluate(`document.documentElement.dataset.theme = '${theme}'`);
        const { violations } = await page().evaluate<axe.AxeResults>(`axe.run({ resultTypes: ['violations'] })`);
        const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
        faults.push(...serious.map(({ id, nodes }) => `${name}, ${theme}: ${id} at ${nodes[0]?.html}`));

        const width = await page().evaluate<number>('document.documentElement.scrollWidth');
        if (width > viewport.width) faults.push(`${name} is ${width} wide`);

        const lists = page().locator('.scrolls:not(:has([rowspan]))');
        const isCut = await lists.evaluateAll((all) => all.some((list) => list.scrollWidth > list.clientWidth));
        if (isCut && viewport === PHONE) faults.push(`${name} has a list that is wider than a phone`);
      }
    }

    /** Adds to the faults each control that Tab does not reach. */
    async function tabThrough(name: string): Promise<void> {
      await page().evaluate(WATCH_FOCUS);
      const unreached = () => page().evaluate<string[]>('unreached()');
      let left = await unreached();

      // A press reaches one control at most, so there is no need to look before that many.
      for (let presses = left.length + SPARE_TABS; presses > 0 && left.length > 0; left = await unreached()) {
        for (const _ of left) await page().keyboard.press('Tab');
        presses -= left.length;
      }
      faults.push(...left.map((control) => `${name}: Tab does not reach ${control}`));
    }

    test('a workflow that has never run is started once by two quick clicks, and cancelled', async () => {
      await open('runs');
      const line = page().getByRole('row', { name: /_sales 0 3 29 2 \* UTC in \d+ \w+ never run/ });
      await line.getByRole('button', { name: 'Start' }).press('Enter');
      await page().getByLabel('seconds').fill('60');
      await inspect('dialog');
      await page()
        .locator('dialog [type=submit]')
        .evaluate((submit) => [submit.click(), submit.click()]);

      await node('pause').getByText('started').waitFor();
      expect((await api('/runs')).body.runs).toHaveLength(1);
      const unevaluated = page().locator('.react-flow__edge.unknown');
      await until('only the first link is drawn as held', async () => (await unevaluated.count()) === TASKS.length + 3);

      await button('Cancel run').press('Enter');
      await confirm('Cancel run');
      await shows('Cancelled by Night shift');
      await node('pause').getByText('aborted').waitFor();
    });

    test("a run's graph says what became of each task, with whole names and labels that do not overlap", async () => {
      const { id } = (await api('/runs', { workflow: `${LONG}_sales` })).body;
      await open(`run?id=${id}`);
      await node('undone').getByText('rolled back').waitFor();
      await node('never').getByText('Its when was not true: 1 = 2').waitFor();

      const names = page().locator('.node .name');
      expect(await names.allTextContents()).toEqual(expect.arrayContaining(TASKS));
      expect(await names.evaluateAll((all) => all.filter((name) => name.scrollWidth > name.clientWidth))).toEqual([]);

      const labels = await page()
        .locator('.edge-label', { hasText: 'if $pause.SuccessRows > 0' })
        .evaluateAll((all) => all.map((label) => label.getBoundingClientRect().toJSON()));
      const stacked = labels.toSorted((one, other) => one.top - other.top);
      expect(stacked).toHaveLength(TASKS.length);
      expect(stacked.filter((label, index) => label.top < stacked[index - 1]?.bottom)).toEqual([]);

      const place = async () => (await node('pause').boundingBox()) as { x: number; width: number };
      await button('Fit View').press('Enter');
      const fitted = await place();
      await button('Zoom In').press('Enter');
      await until('it is larger', async () => (await place()).width > fitted.width);
      const zoomed = await place();
      await page().keyboard.press('ArrowRight');
      await until('it has moved', async () => (await place()).x < zoomed.x);
      await button('Fit View').press('Enter');
      await until('it fits again', async () => (await place()).width === fitted.width);

      await button('Resume').press('Enter');
      await confirm('Resume');
      await node('inner').getByRole('link').click();
      await page()
        .getByRole('heading', { name: /nightly #/ })
        .waitFor();
    });

    test('a trace begins in the format of its type, shows all that the command does, and is dropped when stale', async () => {
      await open(`trace?type=${LONG}`);
      const editor = page().getByLabel('Message to trace');
      expect(await editor.inputValue()).toBe('shop,amounts\n,');
      const offered = page().getByLabel('Type', { exact: true }).locator('option');
      await until(
        'no workflow is offered',
        async () => (await offered.allTextContents()).join() === `Choose a type,basket,order,${LONG}`,
      );

      await editor.fill('shop,amounts\nA,"[0, 5, -1]"\nB,[-2]');
      await button('Run and roll back').click();
      await page().getByRole('heading', { name: '2 errors' }).waitFor();
      await shows('shop = "A"');
      await shows('twice = "AA"');
      await page()
        .getByRole('row', { name: /^never .*skipped/ })
        .waitFor();
      await page()
        .getByRole('row', { name: /^add element 3 .*failure/ })
        .waitFor();
      await node('add').getByText('1 × one, 1 × failure').waitFor();

      await inspect('traced');
      await editor.press('x');
      await page().getByText('The exit status would be').waitFor({ state: 'detached' });
    });

    test('a static check that has never run is run from its page', async () => {
      await open('checks');
      await button('Run').press('Enter');
      await confirm('Run');
      await shows('1 row of stock rejected.');
    });

    test('the audit log has a disabling by the flow, and names causes and replays in words', async () => {
      await deliver(LONG_ID, 'C,[-1]');
      await reaches(LONG, LONG_ID, 'dead');
      await deliver('H-1', 'halt,[]');
      await until('it is disabled', async () => (await api('/status')).body.types.some(({ enabled }: any) => !enabled));

      const [{ cause }] = (await api('/dead-letters/causes')).body.causes;
      const { replay } = (await api('/dead-letters/replay', { cause })).body;
      await api(`/replays/${replay}/stop`, {});

      await open('audit');
      await page()
        .getByRole('row', { name: `endJob: disable disable ${LONG}` })
        .waitFor();
      await shows('One cause at step add with code 23514');
      await shows(/The replay of 1 message that .* began/);
      for (const action of ['start run', 'cancel run', 'resume run', 'run check']) {
        await row(new RegExp(`Night shift .*${action}`)).waitFor();
      }

      await open(`dead?search=${LONG_ID}`);
      for (const name of ['Replays', '1 dead letter']) await page().getByRole('heading', { name }).waitFor();
      expect(await page().locator('main h2').allTextContents()).toEqual(['1 dead letter', 'Replays']);
    });

    test('works by keyboard, fits a phone, and has no fault that axe-core calls serious in either theme', async () => {
      await deadLetter('order', `${LONG_ID}_2`, { no: `${LONG_ID}_2`, quantity: 0, note: LONG.repeat(50) });
      const sections = await page()
        .locator('.masthead nav a')
        .evaluateAll((all) => all.map((link) => link.hash.slice(2)));
      const others = [
        `find?value=${LONG_ID}`,
        `type?type=${LONG}`,
        `message?type=order&record=${LONG_ID}_2`,
        'run?id=2',
        `trace?type=${LONG}`,
      ];

      for (const address of [...sections, ...others]) {
        await open(address);
        await inspect(address);
        await tabThrough(address);
      }

      await button('Sign out').press('Enter');
      await page().getByLabel('Your name').waitFor();
      await page().evaluate(axe.source);
      await inspect('sign-in');
      await tabThrough('sign-in');
    }, 200_000);
  });
});
