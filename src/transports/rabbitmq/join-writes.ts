import type { Duplex } from 'node:stream';
import type { ChannelModel } from 'amqplib';

/** amqplib writes each message to its socket by itself. This has those of one tick share a system call. */
export function joinWrites({ connection }: ChannelModel): void {
  const { stream } = connection as unknown as { readonly stream: Duplex };
  const write = stream.write.bind(stream);

  stream.write = (frames: Buffer) => {
    if (stream.writableCorked === 0) {
      stream.cork();
      process.nextTick(() => stream.uncork());
    }
    return write(frames);
  };
}
