import type { Consumer } from './transport.js';

/** The consumers that a transport has to close with itself. */
export class OpenConsumers {
  private readonly open = new Set<Consumer>();

  add(consumer: Consumer): Consumer {
    this.open.add(consumer);

    return {
      get attached() {
        return consumer.attached;
      },
      stop: () => consumer.stop(),
      close: async () => {
        await consumer.close();
        this.open.delete(consumer);
      },
    };
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.open].map((consumer) => consumer.close()));
    this.open.clear();
  }
}
