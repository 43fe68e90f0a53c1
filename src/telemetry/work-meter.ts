import { limiterOf } from '../connections/limiter.js';
import { type CallReport, callObservers } from '../connections/send-request.js';
import type { Config } from '../definition/config.js';
import type { HttpConnection } from '../definition/connection-definition.js';
import type { TryReport } from '../workflow/run-state.js';
import { Buckets, counter, type Family, gauge, histogram, type Sample } from './family.js';
import { SECONDS } from './meter.js';
import type { Tracing } from './tracing.js';

const TASK_SECONDS = [0.01, 0.1, 1, 10, 60, 300, 1800, 7200];

type Labels = Sample['labels'];

/** A value for each set of labels that has occurred. */
class Series<Value> {
  private readonly byLabels = new Map<string, { readonly labels: Labels; value: Value }>();

  constructor(private readonly initial: () => Value) {}

  get all(): { readonly labels: Labels; readonly value: Value }[] {
    return [...this.byLabels.values()];
  }

  at(labels: Labels): { value: Value } {
    const key = Object.values(labels).join('\0');
    const entry = this.byLabels.get(key) ?? { labels, value: this.initial() };
    this.byLabels.set(key, entry);
    return entry;
  }
}

/** Counts what a worker does besides messages, which is calls, tasks and loads, and gives each a span. */
export class WorkMeter {
  private readonly connections: readonly HttpConnection[];
  private readonly calls = new Series(() => 0);
  private readonly callSeconds = new Series(() => new Buckets(SECONDS));
  private readonly tries = new Series(() => 0);
  private readonly trySeconds = new Series(() => new Buckets(TASK_SECONDS));
  private readonly loadRows = new Series(() => 0);

  constructor(
    { settings }: Config,
    private readonly spans: { readonly tracing?: Tracing | undefined },
  ) {
    this.connections = [...settings.connections.values()].filter((connection) => connection?.kind === 'http');
    for (const each of this.connections) callObservers.set(each, (call) => this.countCall(each.name, call));
  }

  countTry(report: TryReport): void {
    const { workflow, task, failed, ms, output } = report;
    this.tries.at({ workflow, task: task.name, status: failed ? 'failed' : 'succeeded' }).value++;
    this.trySeconds.at({ workflow, task: task.name }).value.add(ms / 1000);

    if (task.work.kind === 'run') {
      this.loadRows.at({ type: task.work.name, result: 'loaded' }).value += output.successRows ?? 0;
      this.loadRows.at({ type: task.work.name, result: 'rejected' }).value += output.failedRows ?? 0;
    }
    this.spans.tracing?.noteTry(report);
  }

  families(): Family[] {
    const waiting = this.connections.map((each) => ({
      labels: { connection: each.name },
      value: limiterOf(each).waiting,
    }));

    return [
      counter('rowgate_calls_total', 'Calls to connections, by the status of the reply.', this.calls.all),
      histogram(
        'rowgate_call_duration_seconds',
        'From the start of a call to the end of its reply.',
        this.callSeconds.all,
      ),
      gauge('rowgate_waiting_calls', 'Calls that wait for their turn.', waiting),
      counter('rowgate_task_tries_total', "Tries of workflows' tasks.", this.tries.all),
      histogram('rowgate_task_duration_seconds', 'How long a try of a task took.', this.trySeconds.all),
      counter('rowgate_load_rows_total', 'Rows of the loads that schedules and workflows have run.', this.loadRows.all),
    ];
  }

  private countCall(connection: string, call: CallReport): void {
    this.calls.at({ connection, status: typeof call.result === 'number' ? String(call.result) : 'none' }).value++;
    this.callSeconds.at({ connection }).value.add(call.ms / 1000);
    this.spans.tracing?.noteCall(connection, call);
  }
}
