import type { Logger } from 'pino';
import { groupBy } from '../../util/group-by.js';
import { OpenConsumers } from '../open-consumers.js';
import {
  attempt,
  type ConsumeOptions,
  type Consumer,
  type Counted,
  type DroppedKeeper,
  type OutgoingMessage,
  type QueueSpec,
  type Transport,
} from '../transport.js';
import { RabbitConnection } from './connection.js';
import { ConsumerLinks } from './consumer-links.js';
import { sweepDeadQueue } from './dead-queue.js';
import { Dialer } from './dialer.js';
import { Permissions } from './permissions.js';
import { type Publication, RabbitPublisher } from './publisher.js';
import { type RabbitBroker, RabbitConsumer } from './rabbit-consumer.js';
import { deadQueue, Topology } from './topology.js';

export class RabbitTransport implements Transport {
  readonly kind = 'rabbitmq';
  private readonly connection: RabbitConnection;
  private readonly broker: RabbitBroker;
  private readonly consumers = new OpenConsumers();

  constructor(addresses: readonly URL[], log: Logger) {
    const dialer = new Dialer(addresses);
    this.connection = new RabbitConnection(dialer, 'topology');
    const topology = new Topology(this.connection, addresses.length > 1);
    const permissions = new Permissions(dialer, topology, log);
    this.broker = {
      links: new ConsumerLinks(dialer),
      topology,
      publisher: new RabbitPublisher(dialer),
      permissions,
      log,
    };
  }

  async declare(queue: QueueSpec): Promise<void> {
    await this.broker.topology.declare(queue);
  }

  async consume(queue: QueueSpec, options: ConsumeOptions): Promise<Consumer> {
    return this.consumers.add(await new RabbitConsumer(this.broker, queue, options).start());
  }

  async publish(messages: readonly OutgoingMessage[]): Promise<void> {
    const byExchange = groupBy(messages, ({ destination }) => ('exchange' in destination ? destination.exchange : ''));
    const { publisher } = this.broker;

    await Promise.all([...byExchange].map(([exchange, group]) => publisher.send(exchange, group.map(publicationOf))));
  }

  count(queue: string, which: Counted): Promise<number> {
    const name = which === 'dead' ? deadQueue(queue).name : queue;
    return attempt(`count the queue "${queue}"`, () => this.broker.topology.count(name));
  }

  collectDropped(queue: QueueSpec, keeper: DroppedKeeper): Promise<void> {
    return sweepDeadQueue(this.connection, this.broker, queue, keeper);
  }

  async close(): Promise<void> {
    await this.consumers.closeAll();
    await Promise.all([this.connection.close(), this.broker.publisher.close()]);
  }
}

function publicationOf({ destination, id, name, body, contentType, headers }: OutgoingMessage): Publication {
  return {
    routingKey: 'queue' in destination ? destination.queue : destination.routingKey,
    body,
    options: { messageId: id, type: name, contentType, headers, timestamp: Math.floor(Date.now() / 1000) },
  };
}
