import { expect, onTestFinished, test } from 'vitest';
import { openDatabase } from '../../src/postgres/database.js';
import { Records } from '../../src/store/messages/records.js';
import { PostgresPair, withHostsOf } from '../support/launch/postgres-pair.js';
import { freePort, LOOPBACK } from '../support/ports.js';
import { startProxy } from '../support/proxy.js';
import { describeWith, serverUrl } from '../support/servers.js';
import { until } from '../support/wait.js';
import { numbered } from '../transports/support.js';
import { messages, trailSite, trailType, untilRows } from '../worker/trail-site.js';

function open(url: string) {
  const db = openDatabase(url, { schema: 'rowgate' });
  onTestFinished(() => db.close());
  return db;
}

describeWith(['postgres', 'redis'], 'a URL with several hosts', () => {
  test('leads workers and commands to the primary, and through a failover that loses and doubles nothing', async () => {
    const pair = await PostgresPair.start();
    onTestFinished(() => pair.remove());
    const site = await trailSite({
      broker: 'bullmq',
      types: [trailType('t')],
      servers: { postgres: pair.primary.url },
    });
    // With this default, a commit would not wait for the replica.
    await site.sql(`alter database ${new URL(site.database.url).pathname.slice(1)} set synchronous_commit = off`);

    const [first, second] = pair.urls.map((url) =>
      Object.assign(new URL(site.database.url), { port: new URL(url).port }),
    );
    const env = { DATABASE_URL: `${withHostsOf([`${second}`, `${first}`])}?target_session_attrs=read-write` };
    const worker = await site.startWorker({ env: { ...env, ROWGATE_BATCH_SIZE: '10' } });
    const publishing = site.publish('t', messages(numbered(1500)));
    await until('some have been applied', async () => (await site.rows('select from trail limit 1')).length);

    await pair.failOver();
    await pair.addReplica();
    await publishing;
    const db = open(env.DATABASE_URL);
    const counts = async () =>
      (await db.query('select count(*)::int as rows, count(distinct what)::int as keys from trail')).rows;

    await expect.poll(counts, { timeout: 45_000 }).toEqual([{ rows: 1500, keys: 1500 }]);
    await worker.untilReady();
    expect(await site.cli(['disable', 't'], { env })).toMatchObject({ code: 0 });
    // The site is removed through its first address.
    await pair.failOver();
    await pair.addReplica();
  });

  test('leaves a host that has gone silent, in the middle of a statement', async () => {
    const links = [await startProxy(serverUrl('postgres')), await startProxy(serverUrl('postgres'))];
    for (const link of links) onTestFinished(() => link.close());
    const db = open(withHostsOf(links.map(({ url }) => url)));
    await db.query('select');

    links[0].silence();
    await expect(db.query('select')).rejects.toThrow('Postgres cannot be reached');
    expect((await db.query('select 1 as one')).rows).toEqual([{ one: 1 }]);
  });

  test('says of each host why it will not do', async () => {
    const { hostname, port } = new URL(serverUrl('postgres'));
    const closed = await freePort();
    const readOnly = 'options=-c%20default_transaction_read_only=on';
    const db = open(`${serverUrl('postgres')}?host=${LOOPBACK},${hostname}&port=${closed},${port}&${readOnly}`);

    await expect(db.query('select')).rejects.toThrow(RegExp(`${closed}: .*ECONNREFUSED.*; .*${port}: it is read-only`));
  });
});

describeWith(['postgres', 'redis'], "the server's synchronous_commit", () => {
  test.each([
    ['off', 'on'],
    ['remote_apply', 'remote_apply'],
  ])('of %s becomes %s for what is acknowledged', async (given, used) => {
    const schema = "create table trail (what text, level text default current_setting('synchronous_commit'))";
    const site = await trailSite({ broker: 'bullmq', schema, types: [trailType('t')] });
    const url = `${site.database.url}?options=-c%20synchronous_commit=${given}`;
    await site.startWorker({ env: { DATABASE_URL: url } });
    await site.publish('t', messages(['a']));

    await untilRows(site, 'select level from trail', [used]);
    const shown = await open(url).transaction((transaction) => transaction.query('show synchronous_commit'));
    expect(shown.rows).toEqual([{ synchronous_commit: used }]);

    // The statement that makes a group of commits durable is a transaction by itself.
    const { key } = (await site.sql('select key from rowgate.message_records')).rows[0];
    const confirming = await open(url).withConnection(async (connection) => {
      await connection.begin();
      await new Records('rowgate', 't').confirm(connection, new Map([[key, 1]]));
      return connection.query('show synchronous_commit');
    });
    expect(confirming.rows).toEqual(shown.rows);
  });
});
