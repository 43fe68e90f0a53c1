import { connect } from 'amqplib';
import { expect, it, onTestFinished } from 'vitest';
import { describeWith, serverUrl } from '../support/servers.js';
import { uniqueName } from '../support/unique-name.js';
import { eventually, messages, TRAIL, trailSite, trailType, untilRows } from '../worker/trail-site.js';

async function openChannel() {
  const connection = await connect(serverUrl('rabbitmq'), { noDelay: true });
  onTestFinished(() => connection.close());
  return connection.createConfirmChannel();
}

function publishing(type: string, destination: object): object {
  return trailType(type, { steps: [{ name: 'tell', publish: 'told', ...destination, body: { k: 'k' } }] });
}

describeWith(['postgres', 'rabbitmq'], 'a worker on RabbitMQ', () => {
  it('makes dead letters of expired messages, also of a disabled type, unless they have been applied', async () => {
    const site = await trailSite({ broker: 'rabbitmq', types: [trailType('t', { id: 'k' })] });
    const worker = await site.startWorker();
    await site.publish('t', messages(['applied']));
    await untilRows(site, TRAIL, ['applied']);
    await site.cli(['disable', 't']);

    const channel = await openChannel();
    await eventually(async () => (await channel.checkQueue(site.queue('t'))).consumerCount).toBe(0);
    for (const k of ['applied', 'late']) {
      channel.sendToQueue(site.queue('t'), Buffer.from(JSON.stringify({ k })), { expiration: 1 });
    }

    await untilRows(site, "select key, reason from rowgate.message_records where status = 'dead'", [
      'late RabbitMQ dropped this message: it expired in its queue.',
    ]);
    await eventually(() => site.dead('t')).toBe(1);
    await eventually(async () => (await fetch(`${worker.url}/metrics`)).text()).toContain(
      'rowgate_messages_total{type="t",status="dead"} 1',
    );

    await site.cli(['enable', 't']);
    await site.cli(['dead', 'replay', '--all']);
    await untilRows(site, TRAIL, ['applied', 'late']);
  });

  it('makes a missing exchange of the type that any binding names', async () => {
    const exchange = uniqueName();
    const types = [
      trailType('a', { bind: [{ exchange }] }),
      trailType('b', { bind: [{ exchange, exchangeType: 'fanout' }] }),
    ];
    const channel = await openChannel();
    const site = await trailSite({ broker: 'rabbitmq', types });
    await site.startWorker();

    await channel.assertExchange(exchange, 'fanout');
    channel.publish(exchange, 'any', Buffer.from('{"k":"x"}'));
    await untilRows(site, TRAIL, ['x', 'x']);
    await channel.deleteExchange(exchange);
  });

  it('stays ready while one destination is missing, and sends its messages once it is there', async () => {
    const exchange = uniqueName();
    const channel = await openChannel();
    const site = await trailSite({ broker: 'rabbitmq', types: [publishing('from', { exchange }), trailType('to')] });
    const worker = await site.startWorker();

    await site.publish('from', messages(['a']));
    await eventually(() => worker.output).toContain('A destination refuses its messages');
    expect(await worker.isReady()).toBe(true);

    await channel.assertExchange(exchange, 'fanout');
    await channel.bindQueue(site.queue('to'), exchange, '');
    await untilRows(site, TRAIL, ['a']);
    await channel.deleteExchange(exchange);
  });
});

describeWith(['postgres', 'redis'], 'a publish to an exchange', () => {
  it.each(['worker', 'dev'])('keeps `%s` from starting on a broker that has none', async (command) => {
    const site = await trailSite({ broker: 'bullmq', types: [publishing('t', { exchange: 'shop' })] });
    const { code, stderr } = await site.cli([command], { env: { PORT: '0' } });

    expect(stderr).toMatch(/t\.yaml:\d+:\d+ {2}"tell" publishes to the exchange "shop", but .* has no exchanges/);
    expect(code).toBeGreaterThan(0);
  });
});
