import { expect, test } from 'vitest';
import { useShop } from '../../admin/shop.js';
import { describeWith } from '../../support/servers.js';

describeWith(['postgres', 'redis'], 'pages of dead letters', () => {
  const { site, api } = useShop();

  test('reach the end of a long list, with each letter once though many share a time', async () => {
    await site().sql(`
      insert into rowgate.message_records (type, key, status, attempts, reason, updated_at)
      select 'order', n, 'dead', 1, 'Too late', '2020-01-01'::timestamptz - n / 7 * interval '1 s'
      from generate_series(100000, 110119) n`);

    for (const search of ['', '&search=late']) {
      for (const [offset, length] of [
        [0, 50],
        [3, 50],
        [10_050, 50],
        [10_100, 20],
        [10_120, 0],
      ] as const) {
        const { body } = await api(`/dead-letters?offset=${offset}${search}`);
        const keys = Array.from({ length }, (_, index) => String(100_000 + offset + index));
        expect(body).toMatchObject({ total: 10_120, deadLetters: keys.map((key) => ({ key })) });
      }
    }
  });
});
