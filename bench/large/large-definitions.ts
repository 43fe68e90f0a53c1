import type { Locator, Page } from 'playwright-core';
import { stringify } from 'yaml';
import { launchBrowser } from '../../test/support/browser.js';
import { temporaryFolder } from '../../test/support/folder.js';
import { spawnWorker } from '../../test/support/rowgate.js';
import { median } from '../measure/statistics.js';
import { type Finding, under } from '../suite.js';

const SIZE = 200;
const REPEATS = 7;

const steps = Array.from({ length: SIZE }, (_, n) => ({
  name: `s${n}`,
  ...(n % 2 === 0 ? { seek: 'items' } : { update: 'items', set: { price: `$s${n - 1}.price + price` } }),
  match: { sku: 'sku' },
  on: { zero: n % 10 === 0 ? { goto: `s${n + 3}` } : { then: 'continue' } },
}));

/** Ten chains side by side, with links across. The last task deals with the failures of many. */
const tasks = Array.from({ length: SIZE }, (_, n) => ({
  name: `s${n}`,
  sql: 'select 1',
  after:
    n < 10
      ? ['start']
      : [`s${n - 10}`, ...(n % 7 === 0 ? [{ task: `s${n - 9}`, if: `$s${n - 9}.SuccessRows > 0` }] : [])],
}));
tasks
  .at(-1)
  ?.after.push(...tasks.slice(0, SIZE / 5).map(({ name }) => ({ task: name, if: `$${name}.FailedRows > 0` })));

export const FILES = {
  'config/schema.sql': 'create table items (sku text primary key, price numeric)',
  'config/types/large.yaml': stringify({ type: 'large', source: { fields: { sku: 'text', price: 'decimal' } }, steps }),
  'config/workflows/wide.yaml': stringify({ workflow: 'wide', tasks }),
};

/** From the event that an action causes until the frame after it has been drawn. */
async function answerMs(page: Page, event: string, act: () => Promise<void>): Promise<number> {
  const times: number[] = [];

  for (let repeat = 0; repeat < REPEATS; repeat++) {
    await page.evaluate(`void (window.answered = new Promise((resolve) => addEventListener('${event}', ({ timeStamp }) =>
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp))), { once: true })))`);
    await act();
    times.push(await page.evaluate<number>('answered'));
  }
  return median(times);
}

async function elapsedMs(act: () => Promise<unknown>, until: Locator): Promise<number> {
  const start = performance.now();
  await act();
  await until.waitFor();
  return performance.now() - start;
}

/** The designer of `rowgate dev`, in Chromium. */
export async function largeDefinitions(): Promise<Finding[]> {
  let remove = () => {};
  const dev = await spawnWorker(['dev'], { cwd: temporaryFolder((work) => (remove = work), FILES) });
  const browser = await launchBrowser();
  const findings: Finding[] = [];

  try {
    await dev.untilReady();
    for (const [path, what, key] of [
      ['workflows/wide.yaml', 'task', 'SQL'],
      ['types/large.yaml', 'step', 'sku'],
    ] as const) {
      const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
      await page.goto(`${dev.url}/#/designer`);
      await page.locator('.files a').first().waitFor();

      const card = page.locator('.step-card').first();
      const opening = await elapsedMs(() => page.goto(`${dev.url}/#/designer?file=${path}`), card);
      await page.getByLabel('YAML').getByText('s0').first().click();
      await page.getByRole('textbox', { name: key, exact: true }).click();
      const typing = await answerMs(page, 'beforeinput', () => page.keyboard.type(' '));
      const copying = await answerMs(page, 'click', () =>
        page.getByRole('button', { name: `Copy the ${what}` }).click(),
      );

      const subject = `The designer, with ${SIZE} ${what}s`;
      findings.push(
        under(`${subject}: opening`, opening, 1000, ' ms'),
        under(`${subject}: a keystroke`, typing, 100, ' ms'),
        under(`${subject}: copying a ${what}`, copying, 100, ' ms'),
      );
      await page.close();
    }
    return findings;
  } finally {
    await browser.close();
    await dev.stop();
    remove();
  }
}
