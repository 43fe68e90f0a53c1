import type { Database } from '../postgres/database.js';
import type { StoreGauges } from '../store/messages/counts.js';
import { readGauges } from '../store/messages/counts.js';
import type { Transport } from '../transports/transport.js';
import { counter, type Family, gauge, histogram, render, type Sample } from './family.js';
import type { Meter } from './meter.js';
import { Reading } from './reading.js';
import type { WorkMeter } from './work-meter.js';

/** What a worker knows of one of its queues. */
export interface WatchedQueue {
  readonly queue: {
    readonly name: string;
    readonly types: readonly { readonly name: string }[];
    readonly unroutedType: string;
    readonly ignoresUnaccepted: boolean;
  };
  readonly waitedMs: number;
}

/** Gives the answer to a scrape. Every label is a name from the definitions, and none comes from a message. */
export function metricsOf(
  { db, transport, meters }: { db: Database; transport: Transport; meters: ReadonlyMap<string, Meter> },
  watches: readonly WatchedQueue[],
  problems: () => string[],
  work: WorkMeter,
): () => Promise<string> {
  const queues = watches.map(({ queue }) => queue);
  const records = new Reading(() => readGauges(db, [...meters.keys()]));
  const depths = new Reading(async () => {
    const samples: Sample[] = [];
    for (const { name } of queues)
      samples.push({ labels: { queue: name }, value: await transport.count(name, 'waiting') });
    return samples;
  });

  return async () => {
    const [gauges, backlog] = await Promise.all([records.get(), depths.get()]);
    const ignored = queues
      .filter(({ ignoresUnaccepted }) => ignoresUnaccepted)
      .map(({ name, unroutedType }) => ({ labels: { queue: name }, value: meters.get(unroutedType)?.ignored ?? 0 }));

    return render([
      ...counted(meters),
      counter('rowgate_ignored_messages_total', 'Messages that no type accepted, and that were dropped.', ignored),
      ...work.families(),
      ...recorded(gauges),
      gauge('rowgate_backlog_messages', 'Messages that the broker has ready for a worker.', backlog ?? []),
      gauge(
        'rowgate_oldest_waiting_age_seconds',
        'For how long the oldest message that could run is known to have waited.',
        watches.map((watch) => oldestOf(watch, gauges)),
      ),
      gauge('rowgate_server_up', '1 if the server answered this scrape.', [
        { labels: { server: 'postgres' }, value: Number(gauges !== undefined) },
        { labels: { server: 'broker' }, value: Number(backlog !== undefined) },
      ]),
      gauge('rowgate_ready', '1 if /readyz answers 200.', sole(Number(problems().length === 0))),
      ...ofProcess(),
    ]);
  };
}

function counted(meters: ReadonlyMap<string, Meter>): Family[] {
  const each = <Value>(read: (meter: Meter) => Value) =>
    [...meters].map(([type, meter]) => ({ labels: { type }, value: read(meter) }));

  const statuses = [...meters].flatMap(([type, meter]) => split({ type }, 'status', meter.statuses));
  const outcomes = [...meters].flatMap(([type, { steps }]) =>
    steps.flatMap(({ name, outcomes }) => split({ type, step: name }, 'outcome', outcomes)),
  );
  const rejected = each((meter) => meter.rejectedRows);
  const latency = each((meter) => meter.latency);
  const sizes = each((meter) => meter.batchSize);
  const lockWaits = [...meters].flatMap(([type, meter]) => {
    const wait = meter.lockWait();
    return wait ? [{ labels: { type, holder: wait.application ?? '' }, value: wait.ms / 1000 }] : [];
  });
  const durations = each((meter) => meter.batchSeconds);

  return [
    counter('rowgate_messages_total', 'Attempts at messages, by what became of them.', statuses),
    counter('rowgate_step_outcomes_total', 'Steps that the rows of messages took, by outcome.', outcomes),
    counter('rowgate_rejected_rows_total', 'Rows of messages that were rejected.', rejected),
    gauge(
      'rowgate_lock_waiting_messages',
      'Messages that wait in this worker for a lock.',
      each((meter) => meter.waitingForLocks),
    ),
    gauge(
      'rowgate_lock_wait_seconds',
      'For how long the type has waited for a lock, by the application that has it.',
      lockWaits,
    ),
    histogram('rowgate_message_latency_seconds', 'From the worker receiving a message to its commit.', latency),
    histogram('rowgate_batch_messages', 'Messages in a batch.', sizes),
    histogram('rowgate_batch_duration_seconds', 'From the start of a batch to its commit.', durations),
  ];
}

function recorded(gauges: StoreGauges | undefined): Family[] {
  const types = gauges?.types ?? [];
  const each = (fact: 'dead' | 'retrying' | 'waiting') =>
    types.map((row) => ({ labels: { type: row.type }, value: row[fact] }));
  const disabled = types.map(({ type, enabled }) => ({ labels: { type }, value: Number(!enabled) }));
  const outbox = gauges ? sole(gauges.outboxSeconds) : [];

  return [
    gauge('rowgate_dead_letters', 'Dead letters that are neither replayed nor discarded.', each('dead')),
    gauge('rowgate_retrying_messages', 'Messages that wait for another attempt.', each('retrying')),
    gauge('rowgate_waiting_messages', 'Messages that wait in Postgres, such as replayed ones.', each('waiting')),
    gauge('rowgate_type_disabled', '1 while the type is disabled.', disabled),
    gauge('rowgate_outbox_age_seconds', 'The age of the oldest message that is yet to be published.', outbox),
  ];
}

/** Not prom-client's default metrics, whose timer would wake an idle worker a hundred times a second. */
function ofProcess(): Family[] {
  const { user, system } = process.cpuUsage();

  return [
    counter('rowgate_process_cpu_seconds_total', 'CPU time of the process.', sole((user + system) / 1e6)),
    gauge('rowgate_process_resident_memory_bytes', 'Resident memory of the process.', sole(process.memoryUsage.rss())),
  ];
}

function oldestOf({ queue, waitedMs }: WatchedQueue, gauges: StoreGauges | undefined): Sample {
  const stored = gauges?.due.filter(({ type }) => queue.types.some(({ name }) => name === type)) ?? [];
  const value = Math.max(waitedMs / 1000, ...stored.map(({ seconds }) => seconds));
  return { labels: { queue: queue.name }, value };
}

function split(labels: Sample['labels'], label: string, counts: Readonly<Record<string, number>>): Sample[] {
  return Object.entries(counts).map(([name, value]) => ({ labels: { ...labels, [label]: name }, value }));
}

function sole(value: number): Sample[] {
  return [{ labels: {}, value }];
}
