import type { Browser, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { READ_TOKEN, TOKEN, useShop } from '../admin/shop.js';
import { chromiumPath, launchBrowser, NO_BROWSER, signIn } from '../support/browser.js';
import { describeWith } from '../support/servers.js';

const isSkipped = !chromiumPath && process.env.CI !== 'true';
if (isSkipped) console.warn(NO_BROWSER);

describe.skipIf(isSkipped)('in Chromium', () => {
  describeWith(['postgres', 'redis'], 'the console', () => {
    const { site, worker, api, deadLetter } = useShop();
    let browser: Browser;
    let page: Page;
    let faults: string[];

    beforeAll(async () => {
      browser = await launchBrowser();
    });
    afterAll(() => browser?.close());

    beforeEach(async () => {
      faults = [];
      page = await browser.newPage();
      page.on('pageerror', (error) => faults.push(error.message));
      page.on('console', (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
      page.on('request', (request) => request.url().startsWith(worker().url) || faults.push(request.url()));
    });

    afterEach(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });

    const shows = (text: string | RegExp) => page.getByText(text).first().waitFor();
    const press = (name: string) => page.getByRole('button', { name, exact: true }).last().click();

    test('leads from a failure to its cause, through an edit and a replay, to the row in its table', async () => {
      await deadLetter('order', 'A-1', { no: 'A-1', quantity: 0, card: '4111-2222' });
      await signIn(page, worker().url, TOKEN, 'Night shift');

      await page.getByRole('link', { name: 'See why' }).click();
      await page.getByRole('link', { name: /violates check constraint "positive"/ }).click();
      await shows('1 dead letter with this cause');
      await page.keyboard.press('j');
      await page.keyboard.press('Enter');

      await shows('It failed at step addOrder, with SQLSTATE 23514');
      await page.getByRole('img', { name: 'findOrder: zero, addOrder: failure' }).waitFor();
      expect(await page.locator('.node.bad.on').getAttribute('data-step')).toBe('addOrder');
      expect(await page.content()).not.toContain('4111');

      await page.keyboard.press('e');
      const editor = page.getByLabel('Edited body');
      await editor.fill((await editor.inputValue()).replace('"quantity": 0', '"quantity": 3'));
      await page.keyboard.press('Control+Enter');

      await shows('It has succeeded');
      expect(await site().rows('select no, quantity, card from orders')).toEqual([['A-1', '3', '4111-2222']]);

      await page.getByRole('link', { name: 'Audit' }).click();
      await page.getByRole('row', { name: /Night shift .* edit order 1 A-1/ }).waitFor();
    });

    test('finds a message by its content, shows markup in it as text, and discards it', async () => {
      const markup = '<img src=x onerror="document.title=1"><b>bold</b>';
      await deadLetter('order', '<i>/?#', { no: '<i>/?#', quantity: 0, note: markup });
      await signIn(page, worker().url, TOKEN);

      await page.keyboard.press('2');
      await shows('By cause');
      await page.keyboard.press('/');
      await page.keyboard.type('onerror\n');
      await page.getByRole('link', { name: '<i>/?#', exact: true }).click();

      await shows('It failed');
      expect(await page.locator('pre').textContent()).toContain(JSON.stringify(markup));
      expect(await page.locator('main img, main i').count()).toBe(0);

      await press('Discard');
      await press('Discard');
      await shows('It was discarded');
    });

    test('disables a type with a reason, and traces a message without keeping its work', async () => {
      await signIn(page, worker().url, TOKEN);
      await page.getByRole('link', { name: 'basket', exact: true }).click();
      await page.getByRole('row', { name: '1.1 addLine failure next row error log rollback failed' }).waitFor();

      await press('Disable');
      await page.keyboard.type('Stocktaking\n');
      await shows(/was disabled .*Stocktaking/);
      expect((await api('/status')).body.types[0]).toMatchObject({ type: 'basket', enabled: false });

      await page.getByRole('link', { name: 'Trace a message' }).click();
      await page.getByLabel('Message to trace').fill('{"lines": [{"sku": "x", "quantity": 1}]}');
      await press('Run and roll back');
      await shows('The exit status would be success');
      expect(await site().rows('select from lines')).toEqual([]);
    });

    test('leads from a check to its rejected row, which is mended and recycled', async () => {
      await deadLetter('order', 'R-1', { no: 'R-1', quantity: -7, card: '4111-3333' });
      await signIn(page, worker().url, TOKEN);
      await page.getByRole('link', { name: 'Checks' }).click();
      await page.getByRole('link', { name: 'positive' }).click();

      const row = page.getByRole('row', { name: /of R-1/ });
      await row.getByRole('button', { name: 'Mend' }).click();
      const editor = page.getByLabel('Mended row');
      await editor.fill((await editor.inputValue()).replace('-7', '7'));
      await press('Save');
      await row.getByText('mended', { exact: true }).waitFor();

      await row.getByRole('button', { name: 'Recycle' }).click();
      await page.getByRole('dialog').getByRole('button', { name: 'Recycle' }).click();
      await shows('1 row loaded');
      expect(await site().rows(`select quantity, card from orders where no = 'R-1'`)).toEqual([['7', '4111-3333']]);
    });

    test('draws a workflow run with its task states and link results', async () => {
      await site().cli(['run', 'nightly']);
      await signIn(page, worker().url, TOKEN);
      await page.getByRole('link', { name: 'Workflows' }).click();
      await page.getByRole('link', { name: 'nightly #1' }).click();

      await page.getByRole('row', { name: 'divide → report success did not hold' }).waitFor();
      expect(await page.locator('.graph .node.bad .name').allTextContents()).toEqual(['divide']);
    });

    test('refuses a wrong token, offers a reader no change, and says when the worker is out of reach', async () => {
      const response = await page.goto(worker().url);
      expect(response?.headers()['content-security-policy']).toContain("default-src 'none'");
      await page.getByLabel('Token').first().fill('wrong');
      await press('Sign in');
      await shows('The token is not valid');

      await signIn(page, worker().url, READ_TOKEN);
      expect(await page.getByRole('button', { name: 'Disable' }).first().isDisabled()).toBe(true);

      await page.context().setOffline(true);
      await page.getByRole('link', { name: 'Audit' }).click();
      await shows('The worker cannot be reached');
    });
  });
});
