import { Decimal } from 'decimal.js';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { createPublisher, PublishError, type PublisherOptions, startWorker } from '../../src/index.js';
import { createDatabase } from '../support/database.js';
import { temporaryFolder } from '../support/folder.js';
import { BROKERS, openProducer, SERVER_OF } from '../support/producer.js';
import { startProxy } from '../support/proxy.js';
import { describeWith, serverUrl } from '../support/servers.js';
import { uniqueName } from '../support/unique-name.js';
import { eventually } from '../worker/trail-site.js';

for (const broker of BROKERS) {
  describeWith(['postgres', SERVER_OF[broker]], `the library on ${broker}`, () => {
    async function setUp(options: Partial<PublisherOptions> = {}) {
      const queue = uniqueName();
      const brokerUrl = serverUrl(SERVER_OF[broker]);
      const config = temporaryFolder(onTestFinished, {
        'types/t.yaml': `{ type: t, queue: ${queue}, source: { fields: { n: decimal } },
          steps: [{ name: add, insert: trail, set: { n: n, id: $message.id, via: $message.headers.via } }] }`,
      });
      const database = await createDatabase('create table trail (place serial, n numeric, id text, via text)');
      const producer = await openProducer(broker, brokerUrl);
      const link = await startProxy(brokerUrl);
      const publisher = await createPublisher({ brokerUrl: link.url, config, ...options });

      onTestFinished(async () => {
        await publisher.close();
        await producer.remove(queue);
        await Promise.all([producer.close(), link.close(), database.drop()]);
      });

      async function work() {
        const worker = await startWorker({
          config,
          brokerUrl,
          databaseUrl: database.url,
          log: pino({ level: 'silent' }),
        });
        onTestFinished(() => worker.stop());
        await worker.ready();
      }
      return { publisher, link, work, rows: database.rows };
    }

    test('a worker in this process applies what was published: in order, with every digit, once for each id', async () => {
      const { publisher, work, rows } = await setUp();
      const numbers = Array.from({ length: 2100 }, (_, n) => ({ n }));

      for (const n of [2n ** 64n, 2n ** 64n]) await publisher.publish('t', { n }, { id: 'big', headers: { via: 'h' } });
      await publisher.publish(
        't',
        { n: new Decimal('0.12345678901234567891') },
        { id: 'fine', headers: { via: new Date(1500) } },
      );
      await publisher.publish('t', 'n\n1.5', { id: 'csv', contentType: 'text/csv' });
      const ids = await publisher.publishAll('t', numbers);
      await work();

      await eventually(() => rows('select count(*) from trail')).toEqual([['2103']]);
      expect(await rows('select n, id, via from trail order by place')).toEqual([
        ['18446744073709551616', 'big', 'h'],
        ['0.12345678901234567891', 'fine', '1970-01-01T00:00:01.500Z'],
        ['1.5', 'csv', null],
        ...ids.map((id, n) => [String(n), id, null]),
      ]);
    });

    test('a call outlasts a broken link, and close waits for it', async () => {
      const { publisher, link, work, rows } = await setUp({ retryForMs: 40_000 });
      await publisher.publish('t', { n: 1 });

      link.cut();
      const sending = publisher.publish('t', { n: 2 });
      await work();
      link.restore();
      await Promise.all([publisher.close(), sending]);

      await eventually(() => rows('select n from trail order by place')).toEqual([['1'], ['2']]);
      await expect(publisher.publish('t', { n: 3 })).rejects.toThrow('closed');
    });

    test('a failure says how many messages are safe, and which are in doubt', async () => {
      const { publisher, link } = await setUp({ retryForMs: 0 });
      function* bodies() {
        for (let n = 0; n < 2000; n++) yield { n };
        link.cut();
        yield { n: 2000 };
      }

      const error = await publisher
        .publishAll('t', bodies(), { id: (body: any) => `n${body.n}` })
        .catch((cause) => cause);
      expect(error).toBeInstanceOf(PublishError);
      expect(error).toMatchObject({ confirmed: 2000, unconfirmedIds: ['n2000'] });
    });

    test('a bad body after the first batch says how many were sent', async () => {
      const { publisher } = await setUp();
      const bodies = [Buffer.alloc(8 * 1024 * 1024, ' '), { n: Number.NaN }];

      await expect(publisher.publishAll('t', bodies)).rejects.toMatchObject({ confirmed: 1, unconfirmedIds: [] });
    });

    test('what would be lost or altered is refused', async () => {
      const { publisher } = await setUp();

      await expect(publisher.publish('tt', {})).rejects.toThrow('Unknown type "tt"');
      await expect(publisher.publish('t', { n: Number.NaN })).rejects.toThrow('NaN');
      await expect(publisher.publish('t', {}, { id: '' })).rejects.toThrow('id');
      await expect(publisher.publishAll('t', [{}, {}], { id: 'same' as never })).rejects.toThrow('its own id');
      await expect(publisher.publishAll('t', [{}], { id: () => undefined as never })).rejects.toThrow('id');
    });
  });
}
