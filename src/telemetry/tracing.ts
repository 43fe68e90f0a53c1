import {
  defaultTextMapSetter,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type TextMapGetter,
  type Tracer,
  trace,
} from '@opentelemetry/api';
import { W3CTraceContextPropagator } from '@opentelemetry/core';
import type { BasicTracerProvider } from '@opentelemetry/sdk-trace-base';
import type { CallReport } from '../connections/send-request.js';
import type { MessageType } from '../definition/message-type.js';
import type { RowRun } from '../engine/row-run.js';
import type { Job } from '../origins/messages/job.js';
import type { Settlement } from '../origins/messages/settlement.js';
import { bestEffort } from '../transports/waiting.js';
import type { TryReport } from '../workflow/run-state.js';

const LONGEST_PATH = 50;
const W3C = new W3CTraceContextPropagator();

/** Some AMQP clients send text as bytes. */
const HEADERS: TextMapGetter<Readonly<Record<string, unknown>>> = {
  keys: Object.keys,
  get(headers, name) {
    const value = headers[name];
    return typeof value === 'string' || Buffer.isBuffer(value) ? value.toString() : undefined;
  },
};

/** A span for each attempt at a message. It names the type, steps and SQLSTATE, and holds nothing of the message. */
export class Tracing {
  private readonly tracer: Tracer;
  /** By the trace headers of their jobs, which the rows have too. */
  private readonly spans = new WeakMap<object, Span>();

  constructor(
    private readonly provider: BasicTracerProvider,
    private readonly broker: string,
  ) {
    this.tracer = provider.getTracer('rowgate');
  }

  /** A job that an earlier batch did not finish keeps its span. */
  begin(type: MessageType, jobs: readonly Job[]): void {
    const attributes = {
      'messaging.system': this.broker,
      'messaging.operation.name': 'process',
      'messaging.operation.type': 'process',
      'messaging.destination.name': type.queue,
      'rowgate.type': type.name,
      'rowgate.batch.size': jobs.length,
    };

    for (const job of jobs) {
      if (this.spanOf(job)) continue;

      const parent = W3C.extract(ROOT_CONTEXT, job.incoming.headers, HEADERS);
      const span = this.tracer.startSpan(`process ${type.name}`, { kind: SpanKind.CONSUMER, attributes }, parent);

      job.traceHeaders = {};
      W3C.inject(trace.setSpan(parent, span), job.traceHeaders, defaultTextMapSetter);
      this.spans.set(job.traceHeaders, span);
    }
  }

  /** The path is that of a job's last row, which is the one that ended it if any did. */
  noteRows(jobs: readonly RowRun[][]): void {
    for (const rows of jobs) {
      const last = rows.at(-1);
      const span = last && this.spanOf(last.message);
      if (!last || !span?.isRecording()) continue;

      span.setAttributes({
        'rowgate.attempt': last.message.attempt,
        'rowgate.rows': rows.length,
        'rowgate.path': last.trail.slice(-LONGEST_PATH).map(({ step, state }) => `${step.name}: ${state.outcome}`),
      });
    }
  }

  end(jobs: readonly Job[], settlements: readonly Settlement[]): void {
    jobs.forEach((job, index) => {
      const settlement = settlements[index] as Settlement;
      const span = this.spanOf(job);
      if (!span || settlement.kind === 'postponed') return;

      span.setAttribute('rowgate.status', settlement.kind);
      if (settlement.kind === 'dead') {
        span.setAttributes({ 'rowgate.step': settlement.step, 'error.type': settlement.code ?? 'dead' });
        span.setStatus({ code: SpanStatusCode.ERROR });
      }
      span.end();
      job.traceHeaders = undefined;
    });
  }

  /** It names the connection, and holds nothing of the URL. */
  noteCall(connection: string, { method, result, ms, headers }: CallReport): void {
    const status = typeof result === 'number' ? result : undefined;
    const attributes = {
      'rowgate.connection': connection,
      'http.request.method': method,
      'http.response.status_code': status,
    };
    const options = { kind: SpanKind.CLIENT, attributes, startTime: Date.now() - ms };
    const span = this.tracer.startSpan(`${method} ${connection}`, options, W3C.extract(ROOT_CONTEXT, headers, HEADERS));
    endSpan(span, status === undefined || status >= 400 ? String(result) : undefined);
  }

  noteTry({ workflow, runId, task: { name, work }, failed, ms, output }: TryReport): void {
    const attributes = {
      'rowgate.workflow': workflow,
      'rowgate.run': runId,
      'rowgate.task': name,
      'rowgate.type': work.kind === 'run' ? work.name : undefined,
      'rowgate.rows': output.successRows,
      'rowgate.rejected_rows': output.failedRows,
    };
    const spanName = work.kind === 'run' ? `load ${work.name}` : `task ${workflow} ${name}`;
    const span = this.tracer.startSpan(spanName, { attributes, startTime: Date.now() - ms }, ROOT_CONTEXT);
    endSpan(span, failed ? (output.errorCode ?? 'failed') : undefined);
  }

  /** Sends the last spans, unless the collector keeps the worker waiting. */
  stop(): Promise<void> {
    return bestEffort(this.provider.shutdown());
  }

  private spanOf({ traceHeaders }: { readonly traceHeaders?: object | undefined }): Span | undefined {
    return traceHeaders && this.spans.get(traceHeaders);
  }
}

function endSpan(span: Span, errorType: string | undefined): void {
  if (errorType !== undefined) span.setAttribute('error.type', errorType).setStatus({ code: SpanStatusCode.ERROR });
  span.end();
}
