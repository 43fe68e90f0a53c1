import type { Route } from 'playwright-core';
import { describe, expect, test } from 'vitest';
import { READ_TOKEN, useShop } from '../admin/shop.js';
import { NO_BROWSER, signIn } from '../support/browser.js';
import { describeWith } from '../support/servers.js';
import { HAS_NO_BROWSER, useOperator } from './operator.js';

if (HAS_NO_BROWSER) console.warn(NO_BROWSER);

const READINGS = 'create table readings (meter text, note text, amount numeric check (amount > 0))';
const READING = `
type: reading
track: { meter: meter }
keepBody: 1h
source:
  fields: { meter: text, note: text, amount: decimal }
steps:
  - name: add
    insert: readings
    set: { meter: meter, note: note, amount: amount }`;

describe.skipIf(HAS_NO_BROWSER)('in Chromium', () => {
  describeWith(['postgres', 'redis'], 'the console', () => {
    const { site, worker, api, reaches, deadLetter } = useShop({ schema: READINGS, types: [READING] });
    const { page, open, refresh, shows, button, row, retype } = useOperator(worker);

    const press = (name: string) => button(name).last().click();
    const focused = () => page().evaluate('document.activeElement.ariaLabel ?? document.activeElement.textContent');

    /** With nothing left of what the tab has read so far. */
    async function openAnew(address: string): Promise<void> {
      await page().goto('about:blank');
      await open(address);
    }

    async function deadText(key: string, contentType: string, text: string): Promise<void> {
      await api('/messages/reading', text, { 'idempotency-key': key, 'content-type': contentType });
      await reaches('reading', key, 'dead');
    }

    test('leads from a failure to its cause, through an edit and a replay, to the row in its table', async () => {
      await deadLetter('order', 'A-1', { no: 'A-1', quantity: 0, card: 'mastercard-2222' });
      await open('');

      await page().getByRole('link', { name: 'See why' }).click();
      await page()
        .getByRole('link', { name: /violates check constraint "positive"/ })
        .click();
      await shows('1 dead letter with this cause');
      await page().keyboard.press('j');
      await page().keyboard.press('Enter');

      await shows('It failed at step addOrder, with SQLSTATE 23514');
      await page().getByRole('application', { name: 'findOrder: zero, addOrder: failure' }).waitFor();
      expect(await page().locator('.node.bad.on').getAttribute('data-name')).toBe('addOrder');
      expect(await page().content()).not.toContain('mastercard');

      await page().keyboard.press('e');
      await retype('Edited body', '"quantity": 0', '"quantity": 3');
      await page().keyboard.press('Control+Enter');

      await shows('It has succeeded');
      expect(await site().rows('select no, quantity, card from orders')).toEqual([['A-1', '3', 'mastercard-2222']]);

      await page().getByRole('link', { name: 'Audit' }).click();
      await row(/Night shift .* edit order 1 A-1/).waitFor();
    });

    test('finds a success and a dead letter by one value, in time order, and opens one by keyboard', async () => {
      await api('/messages/order', { no: 'F-1', quantity: 1 });
      await reaches('order', 'F-1', 'succeeded');
      await deadLetter('order', 'F-2', { no: 'F-2', quantity: 0, note: 'Replaces F-1' });
      await site().rows("delete from orders where no = 'F-1'");
      await open('find');

      await page().getByRole('searchbox').fill('F-1 ');
      await page().keyboard.press('Enter');
      await shows('2 messages');
      expect(await page().locator('tbody .badge').allTextContents()).toEqual(['succeeded', 'dead']);

      await page().getByRole('link', { name: 'F-1', exact: true }).press('Enter');
      await shows('It has succeeded');

      await open('find?value=nowhere');
      await shows('No message matches');
    });

    test('finds a success by a tracked value, and by its kept body, which its page shows', async () => {
      await api('/messages/reading', { meter: 'M-17', note: 'Read by hand', amount: 1 }, { 'idempotency-key': 'T-1' });
      await reaches('reading', 'T-1', 'succeeded');

      await open('find?value=M-17');
      await row('T-1 succeeded reading M-17 (meter) Tracked value').waitFor();
      await open('find?value=by hand');
      await row('T-1 succeeded reading M-17 (meter) Body').getByRole('link').press('Enter');
      await shows('"note": "Read by hand"');
      expect(await page().getByText('Back to dead letters').count()).toBe(0);
    });

    test('finds a message by its content, shows markup in it as text, and discards it', async () => {
      const markup = '<img src=x onerror="document.title=1"><b>bold</b>';
      await deadLetter('order', '<i>/?#', { no: '<i>/?#', quantity: 0, note: markup });
      await open('');

      await page().keyboard.press('2');
      await shows('By cause');
      await page().keyboard.press('/');
      await page().keyboard.type('onerror\n');
      await page().getByRole('link', { name: '<i>/?#', exact: true }).click();

      await shows('It failed');
      expect(await page().locator('pre').textContent()).toContain(JSON.stringify(markup));
      expect(await page().locator('main img, main i').count()).toBe(0);

      await press('Discard');
      await press('Discard');
      await shows('It was discarded');
    });

    test('disables a type with a reason, and traces a message without keeping its work', async () => {
      await open('');
      await page().getByRole('link', { name: 'basket', exact: true }).click();
      await row('1.1 addLine failure next row error log rollback failed').waitFor();

      await press('Disable');
      await page().keyboard.type('Stocktaking\n');
      await shows(/was disabled .*Stocktaking/);
      expect((await api('/status')).body.types[0]).toMatchObject({ type: 'basket', enabled: false });

      await page().getByRole('link', { name: 'Trace a message' }).click();
      await page().getByLabel('Message to trace').fill('{"lines": [{"sku": "x", "quantity": 1}]}');
      await press('Run and roll back');
      await shows('The exit status would be success');
      expect(await site().rows('select from lines')).toEqual([]);
    });

    test('leads from a check to its rejected row, which is mended and recycled', async () => {
      await deadLetter('order', 'R-1', { no: 'R-1', quantity: -7, card: '4111-3333' });
      await open('');
      await page().getByRole('link', { name: 'Checks' }).click();
      await page().getByRole('link', { name: 'positive' }).click();

      const line = row(/of R-1/);
      await line.getByRole('button', { name: 'Mend' }).click();
      await retype('Mended row', '-7', '7');
      await press('Save');
      await line.getByText('mended', { exact: true }).waitFor();

      await line.getByRole('button', { name: 'Recycle' }).click();
      await page().getByRole('dialog').getByRole('button', { name: 'Recycle' }).click();
      await shows('1 row loaded');
      expect(await site().rows(`select quantity, card from orders where no = 'R-1'`)).toEqual([['7', '4111-3333']]);
    });

    test('discards none of a search result that has changed, and then what it shows', async () => {
      const die = (key: string) => deadLetter('reading', key, { meter: 'sought', amount: -1 });
      const dialog = page().getByRole('dialog');
      await Promise.all(['Q-1', 'Q-2'].map(die));
      await open('dead?search=sought');
      await shows('2 dead letters');

      async function discardTwo(): Promise<void> {
        await dialog.getByLabel('How many').fill('2');
        await dialog.getByRole('button', { name: 'Discard' }).click();
      }

      await press('Discard all');
      await api('/dead-letters/discard', { ids: ['Q-1'] });
      await die('Q-3');
      await discardTwo();
      await dialog.getByText('The list has changed').waitFor();
      await page().keyboard.press('Escape');

      await page().getByRole('link', { name: 'Q-3' }).waitFor();
      await press('Discard all');
      await die('Q-4');
      await discardTwo();
      await shows('came after this list: 1');

      await page().getByRole('link', { name: 'Audit' }).click();
      await row(/discard.*(Q-2 Q-3|Q-3 Q-2)/).waitFor();
      await api('/dead-letters/discard', { ids: ['Q-4'] });
    });

    test('draws a workflow run with its task states and link results', async () => {
      await site().cli(['run', 'nightly']);
      await open('');
      await page().getByRole('link', { name: 'Workflows' }).click();
      await page().getByRole('link', { name: 'nightly #1' }).click();

      await row('divide → report success did not hold').waitFor();
      expect(await page().locator('.node.bad .name').textContent()).toBe('divide');
    });

    test('an edit of one JSON line saves one line, with every digit', async () => {
      await deadText('J-1', 'application/x-ndjson', '{"meter":"J","amount":-12345678901234567890.10}\n');
      await open('message?type=reading&record=J-1');
      await press('Edit and replay');
      await retype('Edited body', '-', '');
      await press('Save and replay');

      await shows('It has succeeded');
      expect(await site().rows(`select amount from readings where meter = 'J'`)).toEqual([['12345678901234567890.1']]);
    });

    test('an edit keeps the line ends inside the values of a CSV body', async () => {
      await deadText('C-1', 'text/csv', 'meter,note,amount\r\nC,"one\r\ntwo\nthree",-1\r\n');
      await open('message?type=reading&record=C-1');
      await press('Edit and replay');
      await retype('Edited body', '-1', '1');
      await press('Save and replay');

      await shows('It has succeeded');
      expect(await site().rows(`select note from readings where meter = 'C'`)).toEqual([['one\r\ntwo\nthree']]);
    });

    test('an unsaved edit outlasts a visit to another page, and can be undone', async () => {
      await deadLetter('reading', 'U-1', { meter: 'U', amount: -1 });
      await open('message?type=reading&record=U-1');
      await press('Edit and replay');
      await retype('Edited body', '-1', '42');
      await page().keyboard.press('Escape');
      await page().keyboard.press('7');
      await shows('Who changed what');

      await page().goBack();
      await press('Edit and replay');
      expect(await page().getByLabel('Edited body').inputValue()).toContain('42');
      await press('Undo changes');
      expect(await page().getByLabel('Edited body').inputValue()).toContain('-1');
    });

    test('a dialog keeps what was typed when its line leaves the list, and says why it cannot be saved', async () => {
      await deadLetter('reading', 'G-1', { meter: 'G', amount: -1 });
      await open('rejected');
      const line = page().locator('tr', { hasText: 'of G-1' });
      await line.getByRole('button', { name: 'Mend' }).click();
      await retype('Mended row', '-1', '42');

      await api('/rejected-rows/discard', { messageId: 'G-1' });
      await refresh();
      await line.waitFor({ state: 'detached' });

      expect(await page().getByRole('dialog').count()).toBe(1);
      await press('Save');
      await page().getByRole('dialog').getByText('There is no rejected row').waitFor();
      expect(await page().getByLabel('Mended row').inputValue()).toContain('42');
    });

    test('an edit that is answered after its page was left is reported, and leads nowhere', async () => {
      await deadLetter('reading', 'L-1', { meter: 'L', amount: -1 });
      await open('message?type=reading&record=L-1');

      for (const [body, report] of [
        ['{', /Not valid JSON/],
        ['{"meter": "L", "amount": 1}', /Saved/],
      ] as const) {
        await press('Edit and replay');
        await page().getByLabel('Edited body').fill(body);
        const held = new Promise<Route>((resolve) => page().route('**/dead-letters/edit', resolve, { times: 1 }));
        await press('Save and replay');
        await page().getByRole('link', { name: 'Audit' }).click();
        await shows('Who changed what');

        await (await held).continue();
        await page().getByRole('status').getByText(report).waitFor();
        expect(await page().evaluate('location.hash')).toBe('#/audit');
        await page().goBack();
      }
    });

    test('the same search finds what has died since, and a choice of type keeps the text and the focus', async () => {
      await open('dead?search=latecomer');
      await shows('No dead letter matches');
      await deadLetter('reading', 'S-1', { meter: 'latecomer', amount: -1 });
      await press('Search');
      await page().getByRole('link', { name: 'S-1' }).waitFor();

      await page().getByRole('searchbox').fill('S-1');
      await page().getByLabel('Type', { exact: true }).focus();
      await page().keyboard.press('ArrowDown');
      await shows('No dead letter matches');
      expect(await page().evaluate('location.hash')).toBe('#/dead?type=basket&search=S-1');
      expect(await focused()).toBe('Type');
    });

    test('the keyboard goes on from the button whose dialog was confirmed', async () => {
      await deadLetter('reading', 'K-1', { meter: 'K', amount: -1 });
      await open('rejected?search="K"');
      await press('Mend');
      await retype('Mended row', '-1', '1');
      await page().keyboard.press('Control+Enter');

      await page().getByRole('dialog').waitFor({ state: 'detached' });
      expect(await focused()).toBe('Mend');
    });

    test('a page past the end of a list says so, and leads back to its last page', async () => {
      await deadLetter('reading', 'P-1', { meter: 'P', amount: -1 });
      await open('dead?offset=500');
      await shows('The list ends before this page');
      await page().getByRole('link', { name: 'Previous' }).click();
      await page().getByRole('link', { name: 'P-1' }).waitFor();
    });

    test('a trace reads the chosen format, and shows spaces as they are', async () => {
      await open('trace?type=reading');
      await page().getByLabel('Message to trace').fill('meter,amount\n"a   b",1');
      await page().getByLabel('Format').selectOption('CSV');
      await press('Run and roll back');
      await shows('The exit status would be success');
      expect(await page().locator('dd').first().innerText()).toContain('"a   b"');
    });

    test('says so when the worker stops answering, and goes on saying so while it asks again', async () => {
      await page().clock.install();
      await openAnew('');
      await page().route('**/api/audit?*', () => {});
      await Promise.all([page().waitForRequest('**/api/audit?*'), page().getByRole('link', { name: 'Audit' }).click()]);

      await page().clock.fastForward(31_000);
      await shows('The worker has not answered');
      await Promise.all([page().waitForRequest('**/api/audit?*'), press('Try again')]);
      expect(await page().getByRole('alert').textContent()).toContain('The worker has not answered');
      await page().unrouteAll();
    });

    test.for([
      ['dead', 'dead-letters/causes', 'By cause'],
      ['dead', 'replays', 'Replays'],
      ['type?type=order', 'types/order/retrying', 'Latest retries'],
    ] as const)('the page %s says so when %s cannot be read', async ([address, path, title]) => {
      await page().route(`**/api/${path}?*`, (route) => route.abort());
      await openAnew(address);

      const card = page().locator('.card', { has: page().getByRole('heading', { name: title }) });
      expect(await card.getByRole('alert').textContent()).toContain('The worker cannot be reached');
      await page().unrouteAll();
    });

    test('refuses a wrong token, offers a reader no change, and says when the worker is out of reach', async () => {
      await press('Sign out');
      await page().getByLabel('Your name').waitFor();
      const response = await page().reload();
      expect(response?.headers()['content-security-policy']).toContain("default-src 'none'");
      await page().getByLabel('Your name').fill('Night shift');
      await refresh();
      await page().getByLabel('Token').first().fill('wrong');
      await press('Sign in');
      await shows('The token is not valid');
      expect(await page().getByLabel('Your name').inputValue()).toBe('Night shift');

      await signIn(page(), new URL('.', page().url()).href, READ_TOKEN);
      expect(await page().getByRole('button', { name: 'Disable' }).first().isDisabled()).toBe(true);

      await page().context().setOffline(true);
      await page().getByRole('link', { name: 'Audit' }).click();
      await shows('The worker cannot be reached');
    });
  });
});
