import { PGlite } from '@electric-sql/pglite';
import { afterAll, describe, expect, it, onTestFinished } from 'vitest';
import { openEmbeddedTransport } from '../../src/transports/embedded/embedded-transport.js';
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
