import type { MessageType } from '../../definition/message-type.js';
import type { Settlement } from '../../origins/messages/settlement.js';
import { type JobOrder, type RunnerEvents, TypeRunner } from '../../origins/messages/type-runner.js';
import type { LockWait } from '../../pipeline/lock-watch.js';
import type { Meter } from '../../telemetry/meter.js';
import type { WorkerContext } from '../context.js';
import type { Entry } from './entry.js';

/** A type counts as busy for this long after it has begun a batch. */
const BUSY_MS = 2000;

/** Runs the batches of one type, and tells the metrics and the spans. */
export class MeteredRunner {
  private readonly runner: TypeRunner;
  private readonly meter: Meter;

  constructor(
    private readonly type: MessageType,
    private readonly context: WorkerContext,
    events: Omit<RunnerEvents, 'onRows'>,
  ) {
    this.meter = context.meters.get(type.name) as Meter;
    this.meter.lockWait = () => this.lockWait;
    this.runner = new TypeRunner(context.db, type, {
      ...events,
      connections: () => connectionsOf(context),
      onRows: (jobs) => {
        this.meter.countRows(jobs);
        context.tracing?.noteRows(jobs);
      },
    });
  }

  get lockWait(): LockWait | undefined {
    return this.runner.lockWait;
  }

  get wantsLargeBatches(): boolean {
    return this.runner.wantsLargeBatches;
  }

  prepare(): Promise<void> {
    return this.runner.prepare();
  }

  orderFrom(first: Entry): Promise<JobOrder> {
    return this.runner.orderFrom(first.job);
  }

  async run(batch: readonly Entry[]): Promise<Settlement[]> {
    const startedAt = performance.now();
    this.meter.ranAt = startedAt;
    const jobs = batch.map((entry) => entry.job);
    this.context.tracing?.begin(this.type, jobs);

    const settlements = await this.runner.run(jobs);
    this.meter.countBatch(batch, settlements, startedAt);
    this.context.tracing?.end(jobs, settlements);
    return settlements;
  }
}

/** An equal share of the pool for each busy type, or whatever is free if that is more. Two are for the worker itself. */
function connectionsOf({ db, meters }: WorkerContext): number {
  const { size, busy } = db.connections;
  const since = performance.now() - BUSY_MS;

  let busyTypes = 0;
  for (const { ranAt } of meters.values()) if (ranAt > since) busyTypes++;
  return Math.max(Math.floor((size - 2) / Math.max(busyTypes, 1)), size - 2 - busy - busyTypes + 1);
}
