import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { openTransport } from '../../src/transports/open.js';
import type { Consumer, Delivery, OutgoingMessage, QueueSpec, Transport } from '../../src/transports/transport.js';
import { until } from '../support/wait.js';

export interface Inbox {
  readonly consumer: Consumer;
  /** What has arrived, and has not yet been asked for. */
  readonly arrived: Delivery[];
  take(count: number): Promise<Delivery[]>;
  next(): Promise<Delivery>;
}

export function specOf(name: string, overrides: Partial<QueueSpec> = {}): QueueSpec {
  return { name, bind: [], retentionMs: Number.POSITIVE_INFINITY, ...overrides };
}

export function messageTo(queue: string, id: string, overrides: Partial<OutgoingMessage> = {}): OutgoingMessage {
  return { destination: { queue }, id, name: 'test', body: Buffer.from('{}'), ...overrides };
}

export function numbered(count: number): string[] {
  return Array.from({ length: count }, (_, index) => `m${index}`);
}

export function idsOf(deliveries: readonly Delivery[]): (string | undefined)[] {
  return deliveries.map(({ id }) => id);
}

export function ackAll(deliveries: readonly Delivery[]): void {
  for (const delivery of deliveries) delivery.ack();
}

export function send(transport: Transport, queue: string, ids: readonly string[]): Promise<void> {
  return transport.publish(ids.map((id) => messageTo(queue, id)));
}

/** A transport that is closed when the test ends. */
export async function connectTo(url: string, logLines: string[] = []): Promise<Transport> {
  const transport = await openTransport(url, { log: pino({}, { write: (line) => logLines.push(line) }) });
  onTestFinished(() => transport.close());
  return transport;
}

export async function listen(
  transport: Transport,
  queue: string | QueueSpec,
  prefetch = 100,
  alone = false,
): Promise<Inbox> {
  const arrived: Delivery[] = [];
  const spec = typeof queue === 'string' ? specOf(queue) : queue;
  const consumer = await transport.consume(spec, {
    prefetch,
    exclusive: alone,
    onDelivery: (delivery) => arrived.push(delivery),
  });

  async function take(count: number): Promise<Delivery[]> {
    await until(
      () => `${count} deliveries arrive, not ${arrived.length}`,
      () => arrived.length >= count,
    );
    return arrived.splice(0, count);
  }

  return { consumer, arrived, take, next: async () => (await take(1))[0] as Delivery };
}

export async function untilDepth(transport: Transport, queue: string, waiting: number, dead: number): Promise<void> {
  let seen: unknown;
  await until(
    () => `${waiting} are waiting and ${dead} dead, not ${JSON.stringify(seen)}`,
    async () => {
      const depth = { waiting: await transport.count(queue, 'waiting'), dead: await transport.count(queue, 'dead') };
      seen = depth;
      return depth.waiting === waiting && depth.dead === dead;
    },
  );
}
