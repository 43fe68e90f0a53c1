import { expect, it } from 'vitest';
import type { Delivery, Transport } from '../../src/transports/transport.js';
import { ackAll, idsOf, listen, messageTo, numbered, send, specOf, untilDepth } from './support.js';

/** What every transport does. `open` gives a transport and the name of a fresh queue. */
export function itConforms(open: () => Promise<{ transport: Transport; queue: string }>): void {
  async function filled(ids: readonly string[]) {
    const { transport, queue } = await open();
    await transport.declare(specOf(queue));
    await send(transport, queue, ids);
    return { transport, queue };
  }

  it('delivers a message as it was published, to a consumer that was idle', async () => {
    const { transport, queue } = await open();
    const inbox = await listen(transport, queue);
    const sent = {
      name: 'order.placed',
      body: Buffer.from('{"id": 9007199254740993, "price": 1.10}'),
      contentType: 'application/json',
      headers: { tenant: 'zürich', count: 1234567890123456, nul: 'a\0b' },
    };
    await transport.publish([messageTo(queue, 'urn:order:7', sent)]);

    const delivery = await inbox.next();
    expect(delivery).toMatchObject({ ...sent, id: 'urn:order:7', idScope: undefined, mark: undefined });
    expect(delivery.headers).toEqual(sent.headers);
    expect(delivery.redelivered).toBe(false);
    expect(Math.abs(Date.now() - Number(delivery.timestampMs))).toBeLessThan(600_000);
    expect(inbox.consumer.attached).toBe(true);
  });

  it('keeps the bytes of bodies that are empty, binary or not JSON', async () => {
    const { transport, queue } = await filled([]);
    const bodies = [Buffer.alloc(0), Buffer.from([0x22, 0xff, 0x22]), Buffer.from('a,b\r\n\0'), Buffer.alloc(3e5, 'x')];
    await transport.publish(bodies.map((body, index) => messageTo(queue, `m${index}`, { body })));

    const deliveries = await (await listen(transport, queue)).take(bodies.length);
    expect(deliveries.map(({ body }) => body.toString('hex'))).toEqual(bodies.map((body) => body.toString('hex')));
  });

  it('delivers every copy of an id, whatever the id looks like', async () => {
    const ids = ['7', '7', 'a:b', 'wait', 'a\0b'];
    const { transport, queue } = await filled(ids);

    expect(idsOf(await (await listen(transport, queue)).take(ids.length))).toEqual(ids);
  });

  it('delivers a backlog in order, and forgets what was acknowledged', async () => {
    const { transport, queue } = await filled(numbered(1500));
    const inbox = await listen(transport, queue, 750);

    const first = await inbox.take(750);
    ackAll(first);
    const second = await inbox.take(750);
    ackAll(second);
    await inbox.consumer.close();
    expect(idsOf([...first, ...second])).toEqual(numbered(1500));

    await send(transport, queue, ['last']);
    expect((await (await listen(transport, queue)).next()).id).toBe('last');
  });

  it('hands over no more than the prefetch until some are settled', async () => {
    const { transport, queue } = await filled(numbered(10));
    const inbox = await listen(transport, queue, 4);

    const held = await inbox.take(4);
    await untilDepth(transport, queue, 6, 0);
    expect(inbox.arrived).toEqual([]);

    ackAll(held);
    expect(idsOf(await inbox.take(4))).toEqual(['m4', 'm5', 'm6', 'm7']);
  });

  it('gives back on closing exactly what was not settled, in order and as redelivered', async () => {
    const { transport, queue } = await filled(numbered(6));
    const inbox = await listen(transport, queue);
    const held = await inbox.take(6);

    await inbox.consumer.stop();
    ackAll(held.filter(({ id }) => id !== 'm2' && id !== 'm4'));
    await inbox.consumer.close();
    await untilDepth(transport, queue, 2, 0);

    expect(await (await listen(transport, queue)).take(2)).toMatchObject([
      { id: 'm2', redelivered: true },
      { id: 'm4', redelivered: true },
    ]);
  });

  it('takes nothing after it has stopped', async () => {
    const { transport, queue } = await open();
    const inbox = await listen(transport, queue);

    await inbox.consumer.stop();
    await send(transport, queue, ['late']);
    await untilDepth(transport, queue, 1, 0);
    expect(inbox.arrived).toEqual([]);
    expect(inbox.consumer.attached).toBe(false);
  });

  it('brings a retry back after its delay, unchanged but for the mark, behind a shorter one', async () => {
    const { transport, queue } = await filled([]);
    await transport.publish([messageTo(queue, 'slow', { headers: { tenant: 'a' } }), messageTo(queue, 'quick')]);
    const inbox = await listen(transport, queue);
    const [slow, quick] = await inbox.take(2);

    const retriedAt = Date.now();
    slow?.retry(600_000, 'never');
    quick?.retry(200, 'first');
    const again = await inbox.next();
    expect(Date.now() - retriedAt).toBeGreaterThanOrEqual(195);
    const { id, idScope, body, contentType, name, routingKey, timestampMs, headers, redelivered } = quick as Delivery;
    const sent = { id, idScope, body, contentType, name, routingKey, timestampMs, headers, redelivered };
    expect(again).toMatchObject({ ...sent, mark: 'first' });

    again.retry(0, 'second');
    expect(await inbox.next()).toMatchObject({ ...sent, mark: 'second' });
  });

  it('keeps a dead letter whatever its reason holds, and counts only the first settlement', async () => {
    const { transport, queue } = await filled(['bad', 'good']);
    const inbox = await listen(transport, queue);
    const [bad, good] = await inbox.take(2);

    bad?.dead(`\0 \ud800 ${'long '.repeat(100_000)}`);
    bad?.release();
    good?.ack();
    good?.dead('too late');
    await inbox.consumer.close();
    await untilDepth(transport, queue, 0, 1);
  });

  it('lets a dead letter expire with the retention', async () => {
    const { transport, queue } = await filled(['kept', 'expiring']);
    for (const retentionMs of [1, Number.POSITIVE_INFINITY]) {
      const inbox = await listen(transport, specOf(queue, { retentionMs }), 1);
      const delivery = await inbox.next();
      await inbox.consumer.stop();
      delivery.dead('bad');
      await untilDepth(transport, queue, retentionMs === 1 ? 1 : 0, retentionMs === 1 ? 0 : 1);
      await inbox.consumer.close();
    }
  });

  it('puts released messages back in their order', async () => {
    const { transport, queue } = await filled(numbered(4));
    const inbox = await listen(transport, queue);
    const held = await inbox.take(4);

    await inbox.consumer.stop();
    for (const delivery of held) delivery.release();
    await inbox.consumer.close();
    await untilDepth(transport, queue, 4, 0);

    const again = await (await listen(transport, queue)).take(4);
    expect(idsOf(again)).toEqual(['m0', 'm1', 'm2', 'm3']);
  });

  it('never drops a message, however often it is given back', async () => {
    const { transport, queue } = await filled(['stubborn']);
    const inbox = await listen(transport, queue);

    for (let round = 0; round < 25; round++) (await inbox.next()).release();
    expect((await inbox.next()).id).toBe('stubborn');
  });

  it('shares a queue between consumers, each message going to one', async () => {
    const { transport, queue } = await filled(numbered(20));
    const inboxes = [await listen(transport, queue, 10), await listen(transport, queue, 10)];

    const deliveries = await Promise.all(inboxes.map((inbox) => inbox.take(10)));
    expect(idsOf(deliveries.flat()).sort()).toEqual(numbered(20).sort());
  });

  it('refuses a message for an exchange that is not there, and goes on publishing', async () => {
    const { transport, queue } = await filled([]);
    const destination = { exchange: `${queue}.missing`, routingKey: 'a' };

    await expect(transport.publish([messageTo(queue, 'lost', { destination })])).rejects.toThrow(destination.exchange);
    await send(transport, queue, ['kept']);
    await untilDepth(transport, queue, 1, 0);
  });

  it('counts nothing in a queue that was never declared', async () => {
    const { transport, queue } = await open();
    expect([await transport.count(queue, 'waiting'), await transport.count(queue, 'dead')]).toEqual([0, 0]);
  });
}
