import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { inChunks } from '../bench/sides/side.js';
import { delayQueue } from '../src/transports/rabbitmq/topology.js';
import { openProducer, type Producer } from '../test/support/producer.js';
import { RETRY, TYPES } from './bank/bank.js';
import { messageOf, type Payment } from './bank/payments.js';
import type { Stage } from './stage.js';

export function publish(stage: Stage, payments: readonly Payment[]): Promise<void> {
  return withProducer(stage, async (producer) => {
    for (const type of TYPES) {
      const messages = payments.filter((payment) => payment.type === type).map((each) => messageOf(each, stage.kind));
      for (const chunk of inChunks(messages)) await producer.publish(stage.site.queue(type), chunk);
    }
  });
}

/** The messages in the broker, other than dead letters. RabbitMQ leaves out those that a worker holds. */
export async function countQueued(stage: Stage): Promise<number> {
  const names = TYPES.map((type) => stage.site.queue(type));
  const counts = await (stage.kind === 'rabbitmq' ? rabbitCounts : bullCounts)(stage, names);
  return counts.reduce((sum, count) => sum + count);
}

function rabbitCounts(stage: Stage, names: readonly string[]): Promise<number[]> {
  // A message that comes back early waits out the rest of its delay, which may round to any shorter one.
  const delaysMs = Array.from({ length: Math.max(...RETRY.delaysMs) }, (_, ms) => ms + 1);
  const queues = new Set(names.flatMap((name) => [name, ...delaysMs.map((ms) => delayQueue(name, ms).name)]));

  return withProducer(stage, (producer) => Promise.all([...queues].map((queue) => producer.waiting(queue))));
}

async function bullCounts({ broker }: Stage, names: readonly string[]): Promise<number[]> {
  const connection = new Redis(broker.nodes()[0].url);
  const queues = names.map((name) => new Queue(name, { connection }));

  try {
    return await Promise.all(queues.map((queue) => queue.getJobCountByTypes('waiting', 'active', 'delayed')));
  } finally {
    await Promise.all(queues.map((queue) => queue.close()));
    connection.disconnect();
  }
}

/** On a new connection each time, since the broker may have been killed since the last. */
async function withProducer<T>({ kind, broker }: Stage, use: (producer: Producer) => Promise<T>): Promise<T> {
  const producer = await openProducer(kind, broker.nodes()[0].url);
  try {
    return await use(producer);
  } finally {
    await producer.close();
  }
}
