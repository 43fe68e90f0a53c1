import { hash } from 'node:crypto';
import type { Config } from '../../definition/config.js';
import type { Binding, MessageType } from '../../definition/message-type.js';
import { DestinationRefused, type OutgoingMessage, type QueueSpec } from '../../transports/transport.js';
import { unknownName } from '../../values/nearest.js';

/** A queue and the types that read it. */
export interface Queue extends QueueSpec {
  readonly types: readonly MessageType[];
  /** One of its types has a `key`, so one worker at a time consumes it. */
  readonly isOrdered: boolean;
  readonly ignoresUnaccepted: boolean;
  /** The same on workers whose configs accept the same messages from it. */
  readonly routing: string;
  /** Stands as the type of a dead letter that has none. It is never the name of a real type. */
  readonly unroutedType: string;
}

export function queueNamed(config: Config, name: string): Queue {
  const types = config.types.filter((type) => type.queue === name);

  return {
    name,
    types,
    bind: types.flatMap((type) => type.bind).map((binding) => withExchangeType(config, binding)),
    retentionMs: Math.max(...types.map((type) => type.retentionMs)),
    queueCount: new Set(config.types.map((type) => type.queue)).size,
    isOrdered: types.some((type) => type.key !== undefined),
    ignoresUnaccepted: config.settings.queues.get(name)?.unaccepted === 'ignore',
    routing: hash('sha256', JSON.stringify(types.map((type) => type.accept?.text).sort())).slice(0, 16),
    unroutedType: config.types.some((type) => type.name === name) ? `queue:${name}` : name,
  };
}

/** Whichever binding comes first makes the exchange, so one that names its type speaks for all. */
function withExchangeType({ types }: Config, binding: Binding): Binding {
  const named = types
    .flatMap(({ bind }) => bind)
    .find((each) => each.exchange === binding.exchange && each.exchangeType);
  return { ...binding, exchangeType: named?.exchangeType };
}

/** A queue's only type takes every message, unless it has `accept`. */
export function unroutedTypesOf(queue: Queue): string[] {
  return queue.types.length > 1 || queue.types[0]?.accept ? [queue.unroutedType] : [];
}

/** The SQL function `publish` names a type in place of a queue. This gives its message that type's queue. */
export function addressed<Message extends OutgoingMessage>({ types }: Config, message: Message): Message {
  if (!('isType' in message.destination)) return message;

  const type = types.find(({ name }) => name === message.name);
  if (type) return { ...message, destination: { queue: type.queue } };
  throw new DestinationRefused(
    unknownName(
      'type',
      message.name,
      types.map(({ name }) => name),
    ),
  );
}

export function queuesOf(config: Config): Queue[] {
  const names = new Set(config.types.map((type) => type.queue));
  return [...names].map((name) => queueNamed(config, name));
}
