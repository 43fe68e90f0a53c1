import { afterAll, beforeAll, expect, it } from 'vitest';
import { type LocalServer, startLocalServer } from '../support/launch/local-server.js';
import { describeWith } from '../support/servers.js';
import { uniqueName } from '../support/unique-name.js';
import { until } from '../support/wait.js';
import { eventually, TRAIL, trailSite, trailType, untilRows } from '../worker/trail-site.js';
import { connectTo, idsOf, listen, numbered, send, specOf } from './support.js';

const PASSWORD = 'pässwörd€/%';
const OWN = '^own';
/** The permissions to configure, write and read. */
const USERS = {
  documented: [OWN, `${OWN}|^amq\\\\.default$`, OWN],
  mute: [OWN, OWN, OWN],
  narrow: ['^own[^.]*(\\\\.dead)?$', '.*', OWN],
};

describeWith(['postgres', 'rabbitmq'], 'a RabbitMQ with users, policies and timeouts of its own', () => {
  let broker: LocalServer;

  /** In one call, because each start of rabbitmqctl takes a second. */
  const evaluate = (...expressions: string[]) => broker.control('rabbitmqctl', ['eval', `${expressions.join(', ')}.`]);
  const urlOf = (user: keyof typeof USERS) => broker.url.replace('//', `//${user}:${encodeURIComponent(PASSWORD)}@`);

  beforeAll(async () => {
    broker = await startLocalServer('rabbitmq');
    await evaluate(
      ...Object.entries(USERS).flatMap(([user, permissions]) => [
        `ok = rabbit_auth_backend_internal:add_user(<<"${user}">>, <<${[...Buffer.from(PASSWORD)]}>>, <<"test">>)`,
        `ok = rabbit_auth_backend_internal:set_permissions(<<"${user}">>, <<"/">>, ${permissions.map((each) => `<<"${each}">>`)}, <<"test">>)`,
      ]),
      'ok = rabbit_policy:set(<<"/">>, <<"limit">>, <<"^limited">>, [{<<"delivery-limit">>, 1}], 0, <<"queues">>, <<"test">>)',
    );
  });
  afterAll(() => broker.remove());

  it('needs no more than the documented permissions, and takes a password that is not ASCII', async () => {
    const queue = `own${uniqueName()}`;
    const logLines: string[] = [];
    const transport = await connectTo(urlOf('documented'), logLines);
    const inbox = await listen(transport, queue, 1, true);
    await send(transport, queue, ['a']);

    (await inbox.next()).retry(100, 'mark');
    (await inbox.next()).dead('bad');
    await until('it is a dead letter', () => transport.count(queue, 'dead'));
    await transport.collectDropped?.(specOf(queue), { keep: async () => [], mayGoOn: async () => true });
    expect(logLines).toEqual([]);
  });

  it('is not consumed from by a user who could make no retry or dead letter', async () => {
    const queue = `own${uniqueName()}`;
    await (await connectTo(broker.url)).declare(specOf(queue));

    await expect(listen(await connectTo(urlOf('mute')), queue)).rejects.toThrow(
      'may not write to the default exchange',
    );
  });

  it('has a user who may make no delay queue told so at the start', async () => {
    const logLines: string[] = [];
    await listen(await connectTo(urlOf('narrow'), logLines), `own${uniqueName()}`);

    expect(logLines.join()).toContain('lacks the configure permission');
  });

  it("hands over a message that reached a policy's delivery limit, and keeps its copy through many sweeps", async () => {
    const spec = specOf(`limited${uniqueName()}`);
    const transport = await connectTo(broker.url);
    const inbox = await listen(transport, spec);
    await send(transport, spec.name, ['a']);
    await until('RabbitMQ drops it', async () => {
      for (const delivery of inbox.arrived.splice(0)) delivery.release();
      return transport.count(spec.name, 'dead');
    });

    const reasons: string[] = [];
    for (let sweep = 0; sweep < 4; sweep++) {
      await transport.collectDropped?.(spec, {
        keep: async (dropped) => dropped.filter(({ reason }) => reasons.push(reason)),
        mayGoOn: async () => true,
      });
      await eventually(() => transport.count(spec.name, 'dead')).toBe(1);
    }
    expect(reasons).toEqual([expect.stringContaining('delivery limit')]);
  });

  it('has a delay queue that confirms nothing named in the log, which neither keeps retries nor holds up publishing', async () => {
    const logLines: string[] = [];
    const transport = await connectTo(broker.url, logLines);
    const inbox = await listen(transport, 'orders', 200);

    await send(transport, 'orders', ['first']);
    (await inbox.next()).retry(100, 'mark');
    (await inbox.next()).ack();
    await evaluate("sys:suspend('%2F_orders.delay.100')");

    // Enough for RabbitMQ to stop reading from the publisher.
    await send(transport, 'orders', numbered(100));
    for (const delivery of await inbox.take(100)) delivery.retry(100, 'mark');

    expect(idsOf(await inbox.take(100)).sort()).toEqual(numbered(100).sort());
    expect(logLines.join()).toMatch(/no confirmation came within .*orders\.delay\.100/);
    await send(transport, 'orders', ['last']);
    expect((await inbox.next()).id).toBe('last');
  });

  // Last, because the timeout stays.
  it('does not reach its consumer_timeout with a prefetch of slow messages, which keep their order', async () => {
    await evaluate(
      'application:set_env(rabbit, consumer_timeout, 6000)',
      'application:set_env(rabbit, channel_tick_interval, 200)',
    );
    const slow = (type: string, keys = {}) => {
      const steps = [
        // Order is promised among messages that look up the same row.
        { name: 'meet', upsert: 'parent', match: { k: { value: type } }, set: { k: { value: type } } },
        { name: 'wait', sql: 'select pg_sleep(0.1)' },
        { name: 'mark', insert: 'trail', set: { what: 'k' } },
      ];
      return trailType(type, { steps, ...keys });
    };
    const site = await trailSite({
      broker: 'rabbitmq',
      servers: { rabbitmq: broker.url },
      types: [
        slow('sole'),
        slow('shared', { queue: 'both', accept: "$message.name = 'shared'" }),
        trailType('other', { queue: 'both', accept: "$message.name = 'other'" }),
      ],
    });

    const keysOf = (name: string) => numbered(75).map((key) => `${name} ${key}`);
    for (const name of ['sole', 'shared']) {
      const withNoIds = keysOf(name).map((k) => ({ name, body: { k } }));
      await site.publish(name, withNoIds);
    }
    const worker = await site.startWorker({ env: { ROWGATE_STALL_SECONDS: '1' } });

    for (const name of ['sole', 'shared']) {
      await untilRows(site, TRAIL.replace('order', `where what like '${name}%' order`), keysOf(name));
    }
    await site.publish('sole', [{ body: { k: 'after' } }]);
    await untilRows(site, "select what from trail where what = 'after'", ['after']);
    expect(worker.output).not.toContain('Consuming is on hold');
  });
});
