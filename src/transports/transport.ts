import type { Binding } from '../definition/message-type.js';

/** On a message that came as a webhook: its type's `verify`. */
export const PROVIDER_HEADER = 'rowgate-webhook';

/** A message as a broker hands it over. */
export interface ReceivedMessage {
  /** The producer's id: AMQP's message id, or BullMQ's job id. */
  readonly id: string | undefined;
  /** Tells apart messages for which the broker reused an id: a BullMQ job's creation time. */
  readonly idScope: string | undefined;
  /** What the worker passed to `retry` when it last had this message. */
  readonly mark: string | undefined;
  readonly body: Buffer;
  readonly contentType: string | undefined;
  /** AMQP's property of that name, such as gzip. The body is as it was sent. */
  readonly contentEncoding?: string | undefined;
  /** BullMQ's job name, AMQP's type property. */
  readonly name: string | undefined;
  /** As first published, whatever delay queues the message has been through. */
  readonly routingKey: string | undefined;
  readonly timestampMs: number | undefined;
  /** Fields, as header-fields.ts describes them. */
  readonly headers: Readonly<Record<string, unknown>>;
  /** A worker may have had it and never settled it. */
  readonly redelivered: boolean;
  /** Turns true once the broker is known to have taken it back, to deliver it again. */
  readonly isLost?: boolean;
  /** The queue that delivered it, on a broker whose messages may have no id. */
  readonly queue?: string | undefined;
  /** On such a broker, has the listener told what becomes of its acknowledgement. Call it before settling. */
  followAck?(listener: AckListener): void;
  /** On such a broker, brings `isLost` up to date. False if the link is silent, so that it cannot tell. */
  checkLink?(): Promise<boolean>;
  /** Set by a broker whose producers see what became of each message: the name by which `report` finds this one. */
  readonly ticket?: string | undefined;
  /** It was dead, and one of the broker's own clients has asked for it to run again. */
  readonly retried?: boolean | undefined;
}

/** Gets true once the broker has let go of the message, and then false if it may have forgotten that in a crash. */
export type AckListener = (isConfirmed: boolean) => void;

/**
 * A message held by this worker. Settle it once. Settling does not throw or wait: if the broker cannot be told, it
 * delivers the message again.
 */
export interface Delivery extends ReceivedMessage {
  ack(): void;
  /** Back in its queue after the delay. */
  retry(delayMs: number, mark: string): void;
  dead(reason: string): void;
  /** Back in its queue, unhandled. */
  release(): void;
}

/** A message that the broker itself has taken out of its queue, as when it expired. */
export interface DroppedMessage extends ReceivedMessage {
  readonly reason: string;
  /** A worker has begun to collect it before, and did not finish. */
  readonly wasCollectedBefore: boolean;
}

export interface DroppedKeeper {
  /** The broker lets go of the messages once this resolves. Gives those that have become dead letters. */
  keep(messages: readonly DroppedMessage[]): Promise<DroppedMessage[]>;
  /** Asked before each batch. */
  mayGoOn(): Promise<boolean>;
}

export interface QueueSpec {
  readonly name: string;
  readonly bind: readonly Binding[];
  /** How long the broker keeps its copy of a dead letter. Infinity is for ever. */
  readonly retentionMs: number;
  /** How many queues the config has, this one included. With many, each must cost the broker less. */
  readonly queueCount?: number;
}

/** A consumer takes no more messages while the bodies of those that it has not settled come to this much. */
export const MOST_HELD_BYTES = 32 * 1024 * 1024;

export interface ConsumeOptions {
  /** The most unsettled deliveries at once. */
  readonly prefetch: number;
  /**
   * Of the consumers that ask for this, one at a time gets deliveries and the others stand by. The next one starts with
   * what the last left unsettled, in its old order. A message that is released or retried may lose its place.
   */
  readonly exclusive?: boolean;
  /** Called in queue order. */
  readonly onDelivery: (delivery: Delivery) => void;
}

export interface Consumer {
  /** False while the link, the channel or the queue is gone. The consumer mends all three by itself. */
  readonly attached: boolean;
  /** Takes no more deliveries. Those already handed over can still be settled. */
  stop(): Promise<void>;
  /** After `stop`: waits until the broker has every settlement, and gives back what was not settled. */
  close(): Promise<void>;
}

export interface OutgoingMessage {
  readonly destination: { readonly queue: string } | { readonly exchange: string; readonly routingKey: string };
  /** Arrives as `id` with no `idScope`, so that a second copy is known as one. */
  readonly id: string;
  readonly name: string;
  readonly body: Buffer;
  readonly contentType?: string | undefined;
  readonly headers?: Readonly<Record<string, unknown>> | undefined;
}

/** Where a message goes on a broker that has only queues. */
export function queueOf({ destination }: OutgoingMessage): string {
  if ('queue' in destination) return destination.queue;
  throw new Unpublishable(`Cannot publish to the exchange "${destination.exchange}": only RabbitMQ has exchanges.`);
}

/** How a message ended after Postgres took it over from its broker. With no `failure`, it has been applied. */
export interface Result {
  readonly ticket: string;
  readonly failure: string | undefined;
}

export type Counted = 'waiting' | 'dead';

export interface Transport {
  readonly kind: 'rabbitmq' | 'bullmq' | 'embedded';
  /** Makes the queue and its bindings. A queue that exists is used as found. */
  declare(queue: QueueSpec): Promise<void>;
  /** Declares the queue, and resolves once the consumer is attached. */
  consume(queue: QueueSpec, options: ConsumeOptions): Promise<Consumer>;
  /** Resolves once the broker has confirmed every message. Rejects if one was refused or has nowhere to go. */
  publish(messages: readonly OutgoingMessage[]): Promise<void>;
  /** Finishes delayed or dead messages. Gives the tickets of those that a consumer holds, to report again later. */
  report?(queue: string, results: readonly Result[]): Promise<string[]>;
  /** The messages that are ready for a consumer, or the broker's copies of dead letters. */
  count(queue: string, which: Counted): Promise<number>;
  /** Only for a broker that drops messages by itself. Until they are collected, it counts them as dead. */
  collectDropped?(queue: QueueSpec, keeper: DroppedKeeper): Promise<void>;
  close(): Promise<void>;
}

/** Safe to log. It has no `cause`, because a client's error can hold the command that failed, password and all. */
export class BrokerError extends Error {
  override readonly name: string = 'BrokerError';
}

/** The fault is a message's own, such as its size, and neither the broker's nor its destination's. */
export class Unpublishable extends BrokerError {
  override readonly name: string = 'Unpublishable';
}

/** One queue or exchange is missing, full or forbidden. The broker itself is well. */
export class DestinationRefused extends BrokerError {
  override readonly name: string = 'DestinationRefused';

  constructor(
    message: string,
    readonly isForbidden = false,
  ) {
    super(message);
  }
}

export function reasonOf(error: unknown): string {
  // Node reports a host that refused on each of its addresses with a code and no message.
  const { message, code } = error as NodeJS.ErrnoException;
  return message || code || String(error);
}

/** Runs an operation, and says in its failure what was being done. */
export async function attempt<T>(what: string, operation: () => Promise<T>): Promise<T> {
  try {
    return await operation();
  } catch (error) {
    throw error instanceof BrokerError ? error : new BrokerError(`Cannot ${what}: ${reasonOf(error)}`);
  }
}
