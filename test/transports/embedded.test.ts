import { PGlite } from '@electric-sql/pglite';
import { afterAll, describe, expect, it, onTestFinished } from 'vitest';
import { openEmbeddedTransport } from '../../src/embedded/embedded-transport.js';
import { MOST_HELD_BYTES } from '../../src/transports/transport.js';
import { uniqueName } from '../support/unique-name.js';
import { itConforms } from './conformance.js';
import { listen, send } from './support.js';

describe('the embedded queue', () => {
  const db = new PGlite();
  afterAll(() => db.close());

  async function open() {
    const transport = await openEmbeddedTransport(db, '"Row gate"');
    onTestFinished(() => transport.close());
    return { transport, queue: uniqueName() };
  }

  itConforms(open);

  it('takes no more large messages than a worker may hold', async () => {
    const { transport, queue } = await open();
    const body = Buffer.alloc(MOST_HELD_BYTES / 4);
    for (const id of ['a', 'b', 'c', 'd', 'e'])
      await transport.publish([{ destination: { queue }, id, name: 'n', body }]);

    const inbox = await listen(transport, queue);
    const [first] = await inbox.take(4);
    expect(await transport.count(queue, 'waiting')).toBe(1);

    first?.ack();
    expect((await inbox.next()).id).toBe('e');
  });

  it('redelivers what an earlier process held when it died', async () => {
    const { transport, queue } = await open();
    await send(transport, queue, ['held']);
    const inbox = await listen(transport, queue);
    await inbox.next();
    await inbox.consumer.stop();

    const successor = await open();
    expect(await (await listen(successor.transport, queue)).next()).toMatchObject({ id: 'held', redelivered: true });
  });
});
