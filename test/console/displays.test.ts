import { describe, expect, test } from 'vitest';
import { READ_TOKEN, useShop } from '../admin/shop.js';
import { describeWith } from '../support/servers.js';
import { until } from '../support/wait.js';
import { HAS_NO_BROWSER, useOperator } from './operator.js';

const source = { fields: { sku: 'text', quantity: 'integer' } };
const steps = [{ name: 'add', insert: 'stock', set: { sku: 'sku', quantity: 'quantity' } }];
const seeking = (zero: object) => [{ name: 'find', seek: 'stock', match: { sku: 'sku' }, on: { zero } }];
const checks = [{ name: 'enough', condition: 'quantity > 0', message: '{sku} has too few' }];
const TYPES = [
  { type: 'counted', source, steps, checks },
  { type: 'imported', source, steps, checks },
  { type: 'strict', source, steps, checks, maxErrors: 1 },
  { type: 'early', source, retry: { attempts: 2, delays: ['1h'] }, steps: seeking({ endJob: 'retry' }) },
  {
    type: 'lenient',
    source,
    steps: [{ name: 'divide', sql: 'select 1 / 0', on: { failure: { endJob: 'success', log: true } } }],
  },
  { type: 'picked', source, steps: seeking({ endJob: 'failed', log: 'Warehouse {sku} is unknown' }) },
];

describe.skipIf(HAS_NO_BROWSER)('in Chromium', () => {
  describeWith(['postgres', 'redis'], 'what an operator is shown', () => {
    const { site, worker, api, reaches, deadLetter } = useShop({
      schema: 'create table stock (sku text, quantity int constraint at_most_99 check (quantity < 100))',
      types: TYPES,
    });
    const { page, open, refresh, shows, button, row, node, dialog, confirm, retype, signInWith } = useOperator(worker);

    const link = (name: string) => page().getByRole('link', { name, exact: true });
    const heading = (name: string) => page().getByRole('heading', { name, exact: true }).waitFor();

    async function load(type: string, file: string, lines: string): Promise<void> {
      await site().write(file, `sku,quantity\n${lines}\n`);
      await site().cli(['run', type, file, '--id', `load-of-${type}`]);
    }

    test('the overview is not green while the last run of a workflow has failed', async () => {
      await shows('Every type is running');
      await row(/^nightly ready/).waitFor();
      await site().cli(['run', 'nightly']);

      await refresh();
      await shows(/The last run of nightly, begun .* failed/);
      expect(await page().locator('.notice.good').count()).toBe(0);
      await link('See the run').press('Enter');
      await heading('nightly #1 failed');
    });

    test('the overview is not green while a message is retrying', async () => {
      await site().cli(['run', 'nightly', '--from', 'report']);
      await open('');
      await shows('Every type is running');
      await api('/messages/early', { sku: 'none' }, { 'idempotency-key': 'E-1' });
      await reaches('early', 'E-1', 'retrying');

      await refresh();
      await shows('1 message of early is retrying');
      expect(await page().locator('.notice.good').count()).toBe(0);
    });

    test('a cause counts each of its reasons, and a stopped replay says so and leaves its letters as they were', async () => {
      for (const [index, sku] of ['WEST', 'WEST', 'TYPO'].entries()) {
        await deadLetter('picked', `c${index}`, { sku });
      }
      await open('dead');
      const cause = row(/^3 2 × .*WEST is unknown 1 × .*TYPO is unknown/);
      await cause.getByRole('button', { name: 'Replay' }).press('Enter');
      await page().getByLabel('Messages a second').fill('0.001');
      await confirm('Replay');
      await until('the first has died again', async () => (await api('/replays')).body.replays[0].dead === 1);

      await button('Stop').press('Enter');
      await confirm('Stop');
      await row(/Stopped: 2 messages did not run\. 0 0 1/).waitFor();
      const bar = await page()
        .locator('progress')
        .evaluate(({ value, max, className }: any) => [value, max, className]);
      expect(bar).toEqual([1, 3, 'warn']);

      await heading('3 dead letters');
      const attempts = page().getByRole('region', { name: '3 dead letters' }).locator('tbody td:nth-of-type(4)');
      expect(await attempts.allTextContents()).toEqual(['1', '1', '1']);
    });

    test('a replay whose letter died again does not turn green when that letter is discarded', async () => {
      await deadLetter('picked', 'again', { sku: 'EAST' });
      await api('/dead-letters/replay', { ids: ['again'] });
      await reaches('picked', 'again', 'dead');
      await api('/dead-letters/discard', { ids: ['again'] });

      await open('dead');
      const line = row(/^1 message .*Since replayed again or discarded: 1/);
      expect(await line.locator('progress').getAttribute('class')).toBe('warn');
    });

    test('a message is said to have committed in part only if one of its rows has', async () => {
      const [good, bad] = [1, 0].map((quantity) => ({ sku: 'a', quantity }));
      await deadLetter('counted', 'some', [bad, good]);
      await deadLetter('counted', 'none', [bad, bad]);

      await open('message?type=counted&record=some');
      await shows('Part of it has committed');
      await open('message?type=counted&record=none');
      await heading('none dead');
      expect(await page().getByText('has committed').count()).toBe(0);
    });

    test('a run says that a task was skipped because the run began after it', async () => {
      const { id } = (await api('/runs', { workflow: 'nightly', from: 'report' })).body;
      await open(`run?id=${id}`);
      await node('divide')
        .getByText(/began at/)
        .waitFor();
    });

    test('checks count every open row, whatever the latest run found, and none that has gone', async () => {
      await load('imported', 'bad.csv', 'a,0\nb,many\nc,100');
      await api('/messages/imported', { sku: 'd', quantity: 1 }, { 'idempotency-key': 'good' });
      await reaches('imported', 'good', 'succeeded');

      await open('checks');
      await row(/^1 enough condition imported flow … has too few .* found 0/).waitFor();
      await row(/^1 at_most_99 imported/).waitFor();
      await row('1 Fields imported Rows that did not fit the fields').getByRole('link').press('Enter');
      await heading('1 row that did not fit the fields');
      await row(/line 3 of bad\.csv .*many/).waitFor();

      await api('/rejected-rows/discard', { type: 'imported', check: 'enough' });
      await open('checks');
      await row(/^passed enough condition imported/).waitFor();
    });

    test('a mend takes no misspelt key, and its draft outlasts a recycling by someone else', async () => {
      await open('rejected?type=imported&check=at_most_99');
      await heading('1 row that broke at_most_99');
      await button('Mend').press('Enter');
      await retype('Mended row', '"quantity"', '"quantty"');
      await button('Save').press('Enter');
      await shows('No field reads "quantty"');

      await retype('Mended row', '"quantty": "100"', '"quantity": "42"');
      const oldLine = await page().locator('tbody tr').elementHandle();
      await api('/types/imported/recycle', {});

      await button('Save').press('Enter');
      await shows('your text is kept');
      await oldLine?.waitForElementState('hidden');
      await confirm('Cancel');

      await button('Mend').press('Enter');
      expect(await page().getByLabel('Mended row').inputValue()).toContain('42');
      await confirm('Save');
      await row(/mended/)
        .locator('summary', { hasText: '"42"' })
        .waitFor();
    });

    test('a row of a load that maxErrors refused says why it cannot be recycled, and takes no mend', async () => {
      await load('strict', 'worse.csv', 'x,0\ny,0\nz,1');
      await open('rejected?type=strict');
      await row(/line 2 of worse\.csv .*Its load was refused as a whole.*id is load-of-strict/).waitFor();
      expect(await page().locator('tbody button').allTextContents()).toEqual(['Discard', 'Discard']);

      await button('Recycle all').press('Enter');
      await confirm('Recycle');
      await shows('2 could not run: Its load was refused as a whole');

      const [{ id }] = (await api('/rejected-rows?type=strict')).body.rows;
      const mend = await api(`/rejected-rows/${id}/edit`, { data: '{"sku": "x", "quantity": 1}' });
      expect(mend).toMatchObject({ status: 409, body: { error: expect.stringContaining('refused as a whole') } });
    });

    test('the rows of a search are paged both ways, and recycled or discarded as they were shown', async () => {
      const rows = (sku: string, length: number) => Array.from({ length }, () => ({ sku, quantity: 500 }));
      await deadLetter('counted', 'many', [...rows('bulk', 100), ...rows('aside', 2)]);
      await deadLetter('imported', 'few', rows('bulk', 10));

      await open('rejected?search=bulk');
      await heading('110 rows');
      for (const [name, first] of [
        ['Next', 'row 51 of many'],
        ['Next', 'row 1 of few'],
        ['Previous', 'row 51 of many'],
        ['Previous', 'row 1 of many'],
      ] as const) {
        await link(name).press('Enter');
        await page().locator('tbody tr:first-child', { hasText: first }).waitFor();
      }

      await button('Recycle all').press('Enter');
      await deadLetter('imported', 'late', rows('bulk', 1));
      await site().sql('alter table stock drop constraint at_most_99');
      await confirm('Recycle');
      await shows('110 rows loaded, 0 rejected again. Left alone, because they came after this list: 1.');
      expect(await site().rows('select sku, count(*) from stock where quantity = 500 group by 1')).toEqual([
        ['bulk', '110'],
      ]);

      const open500 = async () => (await api('/rejected-rows?search=500')).body;
      await open('rejected?search=500');
      await heading('3 rows');
      await button('Discard all').press('Enter');
      await api('/rejected-rows/discard', { messageId: 'late' });
      await page().getByLabel('Type 3 to confirm').fill('3');
      await page().keyboard.press('Enter');
      await dialog().getByText('The list has changed').waitFor();
      expect(await open500()).toMatchObject({ total: 2 });
      await confirm('Cancel');

      await heading('2 rows');
      await button('Discard all').press('Enter');
      await page().getByLabel('Type 2 to confirm').fill('2');
      await confirm('Discard');
      await shows('No rejected row matches');
      expect((await api('/rejected-rows?type=strict')).body.total).toBe(2);
    });

    test('a success that has left a rejected row says so wherever it is found, and leads to that row', async () => {
      for (const key of ['short', 'other']) {
        await api('/messages/lenient', { sku: key, quantity: 1 }, { 'idempotency-key': key });
        await reaches('lenient', key, 'succeeded');
      }
      expect((await site().cli(['find', 'short'])).stdout).toMatch(/succeeded .*Rows still rejected: 1/);

      await open('find?value=short');
      await row(/^short succeeded .*1 row still rejected/)
        .getByRole('link')
        .press('Enter');
      await page().locator('.notice.warn').getByText('It has succeeded, but with 1 row still rejected').waitFor();
      await link('Its rejected rows').press('Enter');
      await heading('1 row of short');

      await button('Discard').press('Enter');
      await confirm('Discard');
      await shows('No rejected row matches');
      expect((await api('/rejected-rows?type=lenient')).body.rows).toMatchObject([{ messageId: 'other' }]);
    });

    test('a reader finds the text on the screen, however it is escaped, and is told no withheld reason', async () => {
      await deadLetter('order', 'Z-1', '{"no": "Z-1", "quantity": 0, "card": "4111", "note": "Z\\u00fcrich"}');
      await signInWith(READ_TOKEN);

      await open('dead?search=Zürich');
      await heading('1 dead letter');
      await open('dead?search=4111');
      await shows('No dead letter matches');

      const { body } = await api('/dead-letters/causes', undefined, { authorization: `Bearer ${READ_TOKEN}` });
      expect(JSON.stringify(body)).not.toMatch(/WEST|TYPO/);
    });
  });
});
