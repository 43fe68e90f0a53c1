import type { Readable } from 'node:stream';
import type { ChannelModel } from 'amqplib';
import { MOST_HELD_BYTES } from '../held-bytes.js';

/**
 * Stops reading from a consumer's connection while it holds too many bytes. RabbitMQ's own limit counts messages, and
 * amqplib reads whatever comes.
 */
export class Valve {
  #stream: Readable | undefined;
  #heldBytes = 0;
  #isRemoved = false;

  get isOverfull(): boolean {
    return this.#heldBytes >= MOST_HELD_BYTES;
  }

  get #isShut(): boolean {
    return this.isOverfull && !this.#isRemoved;
  }

  /** This reaches into amqplib, whose version is pinned for that reason. */
  fit({ connection }: ChannelModel): void {
    const { stream } = connection as unknown as { stream: Readable };
    const { read } = stream;
    if (stream === this.#stream) return;

    this.#stream = stream;
    stream.read = (size) => (this.#isShut && size !== 0 ? null : read.call(stream, size));

    // The broker's heartbeats wait behind the valve too.
    let hasHeard = true;
    Object.defineProperty(connection, 'recvSinceLastCheck', {
      get: () => hasHeard || this.#isShut,
      set: (value: boolean) => {
        hasHeard = value;
      },
    });
  }

  /** Negative for bytes that are no longer held. */
  count(bytes: number): void {
    const wasShut = this.#isShut;
    this.#heldBytes += bytes;
    if (wasShut && !this.#isShut) this.#readOn();
  }

  /** For a consumer that is stopping, whose goodbyes are answered only after all that is on its way. */
  remove(): void {
    this.#isRemoved = true;
    this.#readOn();
  }

  #readOn(): void {
    setImmediate(() => this.#stream?.emit('readable'));
  }
}
