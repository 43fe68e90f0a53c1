import type { MessageType } from '../../definition/message-type.js';
import type { Settlement } from '../../origins/messages/settlement.js';
import { type RunnerEvents, TypeRunner } from '../../origins/messages/type-runner.js';
import type { Meter } from '../../telemetry/meter.js';
import type { WorkerContext } from '../context.js';
import type { Entry } from './entry.js';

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
    this.runner = new TypeRunner(context.db, type, {
      ...events,
      onRows: (jobs) => {
        this.meter.countRows(jobs);
        context.tracing?.noteRows(jobs);
      },
    });
  }

  prepare(): Promise<void> {
    return this.runner.prepare();
  }

  async run(batch: readonly Entry[]): Promise<Settlement[]> {
    const startedAt = performance.now();
    const jobs = batch.map((entry) => entry.job);
    this.context.tracing?.begin(this.type, jobs);

    const settlements = await this.runner.run(jobs);
    this.meter.countBatch(batch, settlements, startedAt);
    this.context.tracing?.end(jobs, settlements);
    return settlements;
  }
}
