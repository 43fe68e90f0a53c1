import {
  countQueued,
  dropExpired,
  enqueue,
  prepareQueueTable,
  type QueueTable,
  type SqlClient,
  TableQueue,
} from '../store/embedded-queue.js';
import { OpenConsumers } from '../transports/open-consumers.js';
import { PullConsumer } from '../transports/pull/pull-consumer.js';
import type { Transport } from '../transports/transport.js';
import { Health } from '../util/health.js';

/** A queue kept in a table, for one process at a time: opening it takes back whatever an earlier one held. */
export async function openEmbeddedTransport(db: SqlClient, quotedSchema: string): Promise<Transport> {
  const table: QueueTable = { db, name: `${quotedSchema}.embedded_queue`, wakers: new Set() };
  const consumers = new OpenConsumers();
  await prepareQueueTable(table, quotedSchema);

  const transport: Transport = {
    kind: 'embedded',

    declare: ({ name }) => dropExpired(table, name),

    async consume(queue, options) {
      await transport.declare(queue);

      return consumers.add(new PullConsumer(new TableQueue(table, queue), options, new Health('Consuming')).start());
    },

    publish: (messages) => enqueue(table, messages),

    count: (queue, which) => countQueued(table, queue, which),

    close: () => consumers.closeAll(),
  };
  return transport;
}
