import type { Route } from 'playwright-core';
import { beforeAll, describe, expect, test } from 'vitest';
import { useShop } from '../admin/shop.js';
import { describeWith } from '../support/servers.js';
import { HAS_NO_BROWSER, useOperator } from './operator.js';

const IN_BODIES = /\/api\/find\?.*bodies=true/;

describe.skipIf(HAS_NO_BROWSER)('in Chromium', () => {
  describeWith(['postgres', 'redis'], 'a console with much on record', () => {
    const { site, worker, api } = useShop();
    const { page, open, refresh, shows, button, row } = useOperator(worker);

    const link = (name: string) => page().getByRole('link', { name, exact: true });
    const heading = (name: string) => page().getByRole('heading', { name, exact: true }).waitFor();
    const holdNext = (url: RegExp) => new Promise<Route>((resolve) => page().route(url, resolve, { times: 1 }));

    beforeAll(async () => {
      await site().sql(`
        insert into rowgate.message_records (type, key, status, attempts, reason, updated_at, body)
        select 'order', 'L-' || n, 'dead', 1, 'Failed', now() - n * interval '1 s',
          convert_to(json_build_object('note', case n when 7 then 'After L-1000' else 'In bulk' end)::text, 'UTF8')
        from generate_series(1, 1000) n`);
      await Promise.all(Array.from({ length: 101 }, () => api('/runs', { workflow: 'nightly' })));
    });

    test.for(['dead', 'dead?search=bulk', 'find?value=bulk', 'runs', 'audit'])(
      '%s is paged both ways, with no line twice',
      async (address) => {
        const lines = page().locator('.card:has(.pager) tbody tr');
        const addresses = () => lines.evaluateAll((all) => all.map((line) => line.querySelector('a')?.hash));

        async function turn(name: string, to: RegExp) {
          await link(name).press('Enter');
          await page().locator('.card:has(tbody) .pager').getByText(to).waitFor();
          return addresses();
        }

        await page().goto('about:blank');
        await open(address);
        await link('Next').waitFor();
        const first = await addresses();
        const second = await turn('Next', /^(51 to|Page 2)/);
        const third = await turn('Next', /^(101 to|Page 3)/);

        expect([first.length, second.length]).toEqual([50, 50]);
        expect(new Set([...first, ...second, ...third]).size).toBe(100 + third.length);
        expect(await turn('Previous', /^(51 to|Page 2)/)).toEqual(second);
        expect(await turn('Previous', /^(1 to|Page 1)/)).toEqual(first);
        expect(await link('Previous').count()).toBe(0);
      },
    );

    test('Find says that no id or tracked value matches before it has read the bodies', async () => {
      const held = holdNext(IN_BODIES);
      await open('find?value=after');
      await shows('No message has this id or tracked value');
      await shows('Searching the kept bodies');

      await (await held).abort();
      await page().getByRole('alert').getByText('The bodies were not searched').waitFor();
      await button('Try again').press('Enter');
      await row(/^L-7 dead/).waitFor();
      expect(await page().locator('main .notice').count()).toBe(0);
    });

    test('Find reads the bodies after a match only if asked, and not again on a return to the tab', async () => {
      const searches: string[] = [];
      page().on('request', (request) => IN_BODIES.test(request.url()) && searches.push(request.url()));

      await open('find?value=L-1000');
      await heading('1 message by id or tracked value');
      await link('Search the bodies too').press('Enter');
      await heading('2 messages');

      await Promise.all([page().waitForResponse(/\/api\/find\?.*quick=true/), refresh()]);
      expect(searches).toHaveLength(1);
    });

    test('a search of dead letters finds text that was pasted with other spaces', async () => {
      await open('dead');
      await page().getByRole('searchbox', { name: 'Search' }).fill(' after\u00a0 l-1000 ');
      await page().keyboard.press('Enter');
      await heading('1 dead letter');
    });

    test('a disabled workflow is shown as such, and cannot be started', async () => {
      await api('/types/nightly/disable', { reason: 'Stocktaking' });
      await open('runs');
      await row(/^nightly disabled/).waitFor();
      expect(await button('Start').count()).toBe(0);

      await link('See why').press('Enter');
      await shows(/was disabled .*Stocktaking/);
    });
  });
});
