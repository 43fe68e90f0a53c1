import { createServer, request, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import axe from 'axe-core';
import type { Browser, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { TOKEN, useShop } from '../admin/shop.js';
import { chromiumPath, launchBrowser, signIn } from '../support/browser.js';
import { describeWith } from '../support/servers.js';
import { until } from '../support/wait.js';

const SUB_PATH = '/tools/rowgate';
const DESKTOP = { width: 1280, height: 900 };
const PHONE = { width: 360, height: 740 };

const LONG = 'warehouse_replenishment_request_for_the_northern_region';
const LONG_ID = `${LONG}_0123456789_0123456789`;
const TASKS = Array.from({ length: 12 }, (_, index) => `load_the_daily_sales_of_shop_${index}`);

const DELIVERY = {
  type: LONG,
  source: { format: 'csv', fields: { shop: 'text', amounts: 'json' } },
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

/** Serves the worker under a sub-path, and nothing outside it. */
async function startProxy(target: string): Promise<Server> {
  const server = createServer((incoming, outgoing) => {
    const { url = '', method, headers } = incoming;
    if (!url.startsWith(`${SUB_PATH}/`)) return void outgoing.writeHead(404).end();

    const onward = request(target + url.slice(SUB_PATH.length), { method, headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    incoming.pipe(onward.on('error', () => outgoing.destroy()));
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  return server;
}

describe.skipIf(!chromiumPath && process.env.CI !== 'true')('in Chromium', () => {
  describeWith(['postgres', 'redis'], 'the console behind a proxy at a sub-path', () => {
    const { site, worker, api, reaches, deadLetter } = useShop({
      schema: 'create table stock (shop text, amount int check (amount > 0)); insert into stock values (null, 1)',
      types: [JSON.stringify({ ...DELIVERY, queue: 'deliveries' })],
      files: FILES,
    });
    const faults: string[] = [];
    let browser: Browser;
    let page: Page;
    let proxy: Server;
    let base: string;

    beforeAll(async () => {
      site().queue('sales');
      [browser, proxy] = await Promise.all([launchBrowser(), startProxy(worker().url)]);
      base = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}${SUB_PATH}/`;

      page = await browser.newPage({ viewport: DESKTOP });
      page.on('pageerror', (error) => faults.push(error.message));
      page.on('console', (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
      page.on('request', (each) => each.url().startsWith(base) || faults.push(each.url()));
      await signIn(page, base, TOKEN, 'Night shift');
      await page.evaluate(axe.source);
    });

    afterEach(() => expect(faults.splice(0)).toEqual([]));
    afterAll(async () => {
      await browser?.close();
      proxy?.close();
    });

    const open = (address: string) => page.goto(`${base}#/${address}`);
    const shows = (text: string | RegExp) => page.getByText(text).first().waitFor();
    const button = (name: string) => page.getByRole('button', { name, exact: true });
    const node = (name: string) => page.locator(`.node[data-name="${name}"]`);
    const deliver = (key: string, row: string) =>
      api(`/messages/${LONG}`, `shop,amounts\n${row}`, { 'idempotency-key': key, 'content-type': 'text/csv' });

    async function confirm(name: string): Promise<void> {
      await page.getByRole('dialog').getByRole('button', { name, exact: true }).press('Enter');
      await page.getByRole('dialog').waitFor({ state: 'detached' });
    }

    /** Adds to the faults whatever is wrong with what is on show: light on a desktop, and dark on a phone. */
    async function inspect(name: string): Promise<void> {
      await until('it has loaded', () => page.evaluate(`!!document.querySelector('main:has(h1):not(:has(.loading))')`));

      for (const [theme, viewport] of [
        ['dark', PHONE],
        ['light', DESKTOP],
      ] as const) {
        await page.setViewportSize(viewport);
        await page.evaluate(`document.documentElement.dataset.theme = '${theme}'`);
        const { violations } = await page.evaluate<axe.AxeResults>(`axe.run({ resultTypes: ['violations'] })`);
        const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
        faults.push(...serious.map(({ id, nodes }) => `${name}, ${theme}: ${id} at ${nodes[0]?.html}`));

        const width = await page.evaluate<number>('document.documentElement.scrollWidth');
        if (width > viewport.width) faults.push(`${name} is ${width} wide`);
      }
    }

    test('a workflow that has never run is started once by two quick clicks, and cancelled', async () => {
      await open('runs');
      const line = page.getByRole('row', { name: /_sales 0 3 29 2 \* UTC in \d+ \w+ never run/ });
      await line.getByRole('button', { name: 'Start' }).press('Enter');
      await page.getByLabel('seconds').fill('60');
      await inspect('dialog');
      await page.locator('dialog [type=submit]').evaluate((submit) => [submit.click(), submit.click()]);

      await node('pause').getByText('started').waitFor();
      expect((await api('/runs')).body.runs).toHaveLength(1);
      const unevaluated = page.locator('.react-flow__edge.unknown');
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

      const names = page.locator('.node .name');
      expect(await names.allTextContents()).toEqual(expect.arrayContaining(TASKS));
      expect(await names.evaluateAll((all) => all.filter((name) => name.scrollWidth > name.clientWidth))).toEqual([]);

      const labels = await page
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
      await page.keyboard.press('ArrowRight');
      await until('it has moved', async () => (await place()).x < zoomed.x);
      await button('Fit View').press('Enter');
      await until('it fits again', async () => (await place()).width === fitted.width);

      await button('Resume').press('Enter');
      await confirm('Resume');
      await node('inner').getByRole('link').click();
      await page.getByRole('heading', { name: /nightly #/ }).waitFor();
    });

    test('a trace begins in the format of its type, shows all that the command does, and is dropped when stale', async () => {
      await open(`trace?type=${LONG}`);
      const editor = page.getByLabel('Message to trace');
      expect(await editor.inputValue()).toBe('shop,amounts\n,');
      const offered = page.getByLabel('Type', { exact: true }).locator('option');
      await until(
        'no workflow is offered',
        async () => (await offered.allTextContents()).join() === `Choose a type,basket,order,${LONG}`,
      );

      await editor.fill('shop,amounts\nA,"[0, 5, -1]"\nB,[-2]');
      await button('Run and roll back').click();
      await page.getByRole('heading', { name: '2 errors' }).waitFor();
      await shows('twice = "AA"');
      await page.getByRole('row', { name: /^never .*skipped/ }).waitFor();
      await page.getByRole('row', { name: /^add element 3 .*failure/ }).waitFor();
      await node('add').getByText('1 × one, 1 × failure').waitFor();

      await inspect('traced');
      await editor.press('x');
      await page.getByText('The exit status would be').waitFor({ state: 'detached' });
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
      await page.getByRole('row', { name: `endJob: disable disable ${LONG}` }).waitFor();
      await shows('One cause at step add with code 23514');
      await shows(/The replay of 1 message that .* began/);

      await open(`dead?search=${LONG_ID}`);
      for (const name of ['Replays', '1 dead letter']) await page.getByRole('heading', { name }).waitFor();
      expect(await page.locator('main h2').allTextContents()).toEqual(['1 dead letter', 'Replays']);
    });

    test('no page overflows a phone, or has a fault that axe-core calls serious, in either theme', async () => {
      await deadLetter('order', `${LONG_ID}_2`, { no: `${LONG_ID}_2`, quantity: 0 });
      const sections = await page.locator('.top nav a').evaluateAll((all) => all.map((link) => link.hash.slice(2)));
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
      }
    }, 200_000);
  });
});
