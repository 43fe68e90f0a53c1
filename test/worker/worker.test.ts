import { describe, expect, test } from 'vitest';
import { BATCH_BYTES } from '../../src/store/messages/stored.js';
import { trigger } from '../pipeline/support.js';
import { BROKERS } from '../support/site.js';
import { eventually, messages, TRAIL, trailSite, trailType, untilRows } from './trail-site.js';

const STATUSES = 'select message_id, status from rowgate.messages order by 1';

describe.each(BROKERS)('on %s', (broker) => {
  test('each exit status reaches the broker, and the log holds no message data', async () => {
    const retry = { attempts: 1000, delays: ['100ms'] };
    const types = [trailType('late', { ifOrphan: 'retry', retry }), trailType('strict', { ifOrphan: 'failed' })];
    const site = await trailSite({ broker, types, env: { LOG_LEVEL: 'trace' } });
    const worker = await site.startWorker();

    await site.publish('late', messages(['private-a']));
    await site.publish('strict', messages(['private-b']));
    await untilRows(site, STATUSES, ['id-private-a retrying', 'id-private-b dead']);

    await site.sql("insert into parent values ('private-a')");
    await untilRows(site, TRAIL, ['private-a']);

    expect(await worker.stop()).toBe(0);
    expect([await site.waiting('late'), await site.waiting('strict'), await site.dead('strict')]).toEqual([0, 0, 1]);
    expect(worker.output).toContain('dead letter');
    expect(worker.output).not.toContain('private-');
  });

  test('a disabled type keeps its messages across a restart, while other types go on', async () => {
    const site = await trailSite({ broker, types: [trailType('t', { ifOrphan: 'disable' }), trailType('other')] });
    await site.publish('t', messages(['a', 'b', 'c']));

    const first = await site.startWorker();
    await untilRows(site, 'select type from rowgate.message_types where not enabled', ['t']);
    await eventually(() => site.waiting('t')).toBe(3);
    expect(await first.stop()).toBe(0);

    await site.sql("insert into parent values ('a'), ('b'), ('c')");
    await site.startWorker();
    await site.publish('other', messages(['z']));
    await untilRows(site, TRAIL, ['z']);

    await site.cli(['enable', 't']);
    await untilRows(site, 'select what from trail order by what', ['a', 'b', 'c', 'z']);
    await untilRows(site, 'select max(attempts) from rowgate.messages', ['1']);
  });

  test('a worker that is stopped in mid-backlog exits 0, and the next applies the rest once', async () => {
    const site = await trailSite({ broker, types: [trailType('t')], env: { ROWGATE_BATCH_SIZE: '10' } });
    await site.publish('t', messages(Array.from({ length: 1000 }, (_, n) => String(n))));

    const first = await site.startWorker();
    await untilRows(site, 'select count(*) > 0 from trail', ['t']);
    expect(await first.stop()).toBe(0);

    const second = await site.startWorker({ env: { ROWGATE_BATCH_SIZE: '1000' } });
    await untilRows(site, 'select count(distinct what) from trail', ['1000']);
    expect(await second.stop()).toBe(0);
    await untilRows(site, 'select count(*) from trail', ['1000']);
    expect(await site.waiting('t')).toBe(0);
  });

  test('a retry that the broker does not bring back runs from Postgres, and its late copy changes nothing', async () => {
    const types = [trailType('t', { ifOrphan: 'retry', retry: { delays: ['1h'] } })];
    const site = await trailSite({ broker, types });
    const statuses = 'select status, attempts from rowgate.messages order by message_id';
    await site.startWorker();
    await site.publish('t', messages(['a', 'b']));
    await untilRows(site, statuses, ['retrying 1', 'retrying 1']);

    await site.sql(`
      insert into parent values ('a'), ('b'), ('c');
      update rowgate.message_records set due_at = due_at - interval '2h', updated_at = updated_at - interval '2h'
      where key like 'id-a%'`);
    await untilRows(site, statuses, ['succeeded 2', 'retrying 1']);

    await site.publish('t', messages(['a', 'c']));
    await untilRows(site, TRAIL, ['a', 'c']);
  });

  test('a shared queue is routed by accept, and a disabled type waits in Postgres', async () => {
    const accepting = (type: string, names: string) =>
      trailType(type, { queue: 'shared', accept: `IN($message.name, ${names})` });
    const site = await trailSite({ broker, types: [accepting('x', "'x', 'both'"), accepting('y', "'y', 'both'")] });
    await site.cli(['disable', 'x']);
    await site.startWorker();

    const sent = ['x', 'y', 'both', 'neither'].flatMap((name) => messages([name], name));
    await site.publish('shared', sent);
    await untilRows(site, STATUSES, ['id-both dead', 'id-neither dead', 'id-x waiting', 'id-y succeeded']);
    await eventually(() => site.dead('shared')).toBe(2);

    await site.sql('update rowgate.message_types set enabled = true');
    await untilRows(site, TRAIL, ['y', 'x']);
  });

  test('a new delivery does not overtake messages that wait in Postgres, though they take several batches', async () => {
    const accepting = (type: string) => trailType(type, { queue: 'shared', accept: `$message.name = '${type}'` });
    const site = await trailSite({ broker, types: [accepting('x'), accepting('y')] });
    const untilOpen = `perform nextval('entered'); while not exists (select from parent) loop perform pg_sleep(0.01); end loop`;
    await site.sql(`create sequence entered; ${trigger('held', 'before insert', 'trail', untilOpen)}`);
    await site.cli(['disable', 'x']);
    await site.startWorker();

    const old = [...'abcdefghijkl'];
    const padding = ' '.repeat(BATCH_BYTES * 0.4);
    await site.publish(
      'shared',
      messages(old, 'x').map((message) => ({ ...message, body: { ...message.body, padding } })),
    );
    await untilRows(site, `select count(*) from rowgate.messages where status = 'waiting'`, ['12']);

    await site.sql('update rowgate.message_types set enabled = true');
    await untilRows(site, 'select is_called from entered', ['t']);
    await site.publish('shared', messages(['new'], 'x'));
    await eventually(() => site.waiting('shared')).toBe(0);
    await site.sql(`insert into parent values ('open')`);

    await untilRows(site, 'select count(*) from trail', ['13']);
    expect((await site.rows(TRAIL)).flat()).toEqual([...old, 'new']);
  });
});

test('a message that no type accepted is routed anew when it is replayed', async () => {
  const types = [trailType('t', { accept: "$message.name = 'old'" })];
  const site = await trailSite({ broker: 'rabbitmq', types });
  const first = await site.startWorker();
  await site.publish('t', [...messages(['a'], 'new'), ...messages(['b'], 'unheard of')]);
  await untilRows(site, STATUSES, ['id-a dead', 'id-b dead']);
  await first.stop();

  const widened = trailType('t', { queue: site.queue('t'), accept: "$message.name = 'new'" });
  await site.write('config/types/t.yaml', JSON.stringify(widened));
  await site.cli(['dead', 'replay', '--all']);
  await site.startWorker();

  await untilRows(site, STATUSES, ['id-a succeeded', 'id-b dead']);
  await untilRows(site, TRAIL, ['a']);
});

test('--only leaves other types to other workers, and still sends what its own publish', async () => {
  const steps = [{ name: 'tell', publish: 'next', body: { k: 'UPPER(k)' } }];
  const site = await trailSite({ broker: 'rabbitmq', types: [trailType('t', { steps }), trailType('next')] });
  await site.startWorker({ args: ['--only', 't'] });

  await site.publish('t', messages(['a']));
  await eventually(() => site.waiting('next')).toBe(1);
  expect(await site.rows(TRAIL)).toEqual([]);
});
