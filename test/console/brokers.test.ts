import { describe, expect, test } from 'vitest';
import { useShop } from '../admin/shop.js';
import { describeWith } from '../support/servers.js';
import { BROKERS, SERVER_OF } from '../support/site.js';
import { until } from '../support/wait.js';
import { HAS_NO_BROWSER, useOperator } from './operator.js';

const PARKED = {
  type: 'parked',
  source: { fields: { sku: 'text' } },
  steps: [{ name: 'add', insert: 'parking', set: { sku: 'sku' } }],
};
const FORWARDED = {
  type: 'forwarded',
  source: { fields: { no: 'text' } },
  steps: [
    {
      name: 'pass',
      publish: 'order',
      body: { no: 'no', quantity: '0' },
      headers: { shop: "'Zürich <b>'", authorization: "'Bearer hunter2'" },
    },
  ],
};

describe.skipIf(HAS_NO_BROWSER).each(BROKERS)('on %s', (broker) => {
  describeWith(['postgres', SERVER_OF[broker]], 'the console behind a proxy at a sub-path', () => {
    const types = [PARKED, FORWARDED];
    const { site, worker, api, reaches } = useShop({ broker, schema: 'create table parking (sku text)', types });
    const { page, open, shows, button, row, dialog, confirm, retype } = useOperator(worker);

    test("shows a message's headers as text, and masks a credential", async () => {
      await site().publish('forwarded', [{ id: 'H-1', body: { no: 'H-1' } }]);
      await reaches('order', 'H-1', 'dead');

      await open('message?type=order&record=H-1');
      await shows('"Zürich <b>"');
      await shows('Header authorization');
      expect(await page().content()).not.toContain('hunter2');
    });

    test("mends and recycles a message's row, and neither changes nor repeats the work that it committed", async () => {
      const lines = [1, -2].map((quantity, index) => ({ sku: `S${index}`, quantity, pin: `pin-${index}` }));
      await site().publish('basket', [{ id: 'B-1', body: { no: 'B', lines } }]);
      await reaches('basket', 'B-1', 'dead');

      await open('message?type=basket&record=B-1');
      await shows('Part of it has committed');
      await button('Discard').press('Enter');
      await dialog().getByText('Part of it has committed').waitFor();
      await confirm('Cancel');

      await open('rejected?type=basket');
      await row(/of B-1/)
        .getByRole('button', { name: 'Mend' })
        .press('Enter');
      await retype('Mended row', '"S0"', '"other"');
      await button('Save').press('Enter');
      await dialog().getByRole('alert').getByText('committed').waitFor();

      await button('Undo changes').press('Enter');
      await retype('Mended row', '-2', '2');
      await confirm('Save');
      await row(/of B-1 mended/)
        .getByRole('button', { name: 'Recycle' })
        .press('Enter');
      await confirm('Recycle');
      await shows('1 row loaded');

      await reaches('basket', 'B-1', 'succeeded');
      expect(await site().rows('select sku, quantity, pin from lines order by sku')).toEqual([
        ['S0', '1', 'pin-0'],
        ['S1', '2', 'pin-1'],
      ]);
    });

    test('counts the duplicates of a message on its page, from its own batch and from later ones', async () => {
      const copy = (id: string) => ({ id, body: { no: 'D-1', quantity: 1 } });
      await site().publish('order', [copy('first'), copy('second')]);
      await reaches('order', 'D-1', 'succeeded');
      await site().publish('order', [copy('third'), copy('fourth')]);
      await until('all are dropped', async () => (await api('/messages/order?key=D-1')).body.duplicates >= 3);

      await open('message?type=order&record=D-1');
      await shows('Dropped 3 duplicates of it');
      expect(await site().rows('select no from orders')).toEqual([['D-1']]);
    });

    test('counts the backlog of a held type, with what its worker has taken, and says why it is held', async () => {
      await site().sql('alter table parking rename to gone');
      const messages = Array.from({ length: 500 }, (_, index) => ({ id: `p${index}`, body: { sku: 'a' } }));
      await site().publish('parked', messages);

      await until('the worker has reported what it holds', async () => {
        const { held, queued } = (await api('/status')).body.types.find(({ type }: any) => type === 'parked');
        return held && queued === 500 && (await site().waiting('parked')) < 500;
      });
      const status = site().cli(['status']);

      await open('');
      await row(/^parked held .* 500 0 0 0/)
        .getByRole('link')
        .press('Enter');
      await shows(/It is held, and its messages wait.*parking/s);
      await shows('500 queued');
      expect((await status).stdout).toMatch(/parked +held +500/);

      await open('message?type=parked&record=p1');
      await shows('It may still be in its queue');
      expect(await page().title()).toBe('A message of parked · Rowgate');
    });
  });
});
