import type { MessageType } from '../../definition/message-type.js';
import type { PollResult } from '../../store/poll.js';
import { Lane } from '../consuming/lane.js';
import type { WorkerContext } from '../context.js';

/** Sends what committed transactions have published to connections. Each connection has a lane, and holds up no other. */
export class DeliveryLanes {
  private readonly lanes: readonly Lane[];

  constructor(types: readonly MessageType[], context: WorkerContext) {
    const options = {
      runsHere: true,
      sharesQueue: false,
      keepsOrder: false,
      onPublished() {},
      onChange() {},
      async catchUp() {},
    };
    this.lanes = types.map((type) => new Lane(type, context, options));
  }

  get problems(): string[] {
    return this.lanes.flatMap((lane) => lane.problems);
  }

  wake(): void {
    for (const lane of this.lanes) lane.lookForStored();
  }

  onPoll(polled: PollResult): void {
    for (const lane of this.lanes) lane.onPoll(polled);
  }

  /** What it has not sent stays in Postgres for the next worker. */
  async stop(): Promise<void> {
    await Promise.all(this.lanes.map((lane) => lane.stop()));
  }
}
