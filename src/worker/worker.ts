import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Config } from '../definition/config.js';
import { deliveryTypesOf } from '../definition/delivery-types.js';
import type { MessageType } from '../definition/message-type.js';
import { errorText } from '../errors/error-text.js';
import type { Database } from '../postgres/database.js';
import { migrate } from '../store/migrate.js';
import { LONGEST_SILENCE_MS, poll } from '../store/poll.js';
import { Meter } from '../telemetry/meter.js';
import { metricsOf } from '../telemetry/metrics.js';
import { openTracing } from '../telemetry/open-tracing.js';
import { WorkMeter } from '../telemetry/work-meter.js';
import type { Transport } from '../transports/transport.js';
import { Health } from '../util/health.js';
import { withStarters } from '../workflow/starters.js';
import { DroppedWatch } from './background/dropped-watch.js';
import { Heartbeat } from './background/heartbeat.js';
import { housekeeping } from './background/housekeeping.js';
import { Notifier } from './background/notifier.js';
import { OutboxRelay } from './background/outbox-relay.js';
import { recycler } from './background/recycler.js';
import { ResultReporter } from './background/reporter.js';
import { retryWatch } from './background/retry-watch.js';
import { StallWatch } from './background/stall-watch.js';
import { WorkflowScheduler } from './background/workflows.js';
import { chosenWorkflows } from './chosen.js';
import { Intake } from './consuming/intake.js';
import { Lane, WITHOUT_QUEUE } from './consuming/lane.js';
import { queuesOf, unroutedTypesOf } from './consuming/queues.js';
import type { WorkerContext } from './context.js';
import { DEFAULT_BATCH_SIZE, DEFAULT_STALL_MS } from './settings.js';

const POLL_MS = 500;
/** A worker that has been without its database for this long leaves its queues to those that may still have it. */
const CUT_OFF_MS = 5000;

export interface WorkerSetup {
  readonly config: Config;
  readonly db: Database;
  readonly transport: Transport;
  readonly log: Logger;
  /** Where it listens. */
  readonly address?: string;
  readonly batchSize?: number;
  readonly stallMs?: number;
  /** The names of the types to run. The default is all. */
  readonly only?: readonly string[] | undefined;
}

export interface Worker {
  /** Why it is not ready. Empty when every enabled type is attached to its queue and able to run. */
  problems(): string[];
  /** In Prometheus's text format. It does not fail when a server is down. */
  metrics(): Promise<string>;
  /** Finishes or gives back every message that it holds. The database and the transport stay open. */
  stop(): Promise<void>;
}

/** Returns at once. The worker migrates its schema and attaches to its queues as soon as the servers let it. */
export function launchWorker(options: WorkerSetup): Worker {
  const { db, transport, log, batchSize = DEFAULT_BATCH_SIZE, stallMs = DEFAULT_STALL_MS, only } = options;
  const config = withStarters(options.config, db.schema);
  const runsHere = (type: MessageType) => only?.includes(type.name) ?? true;
  const typesHere = config.types.filter(runsHere);
  const deliveryTypes = deliveryTypesOf(config);
  const namesHere = [...typesHere, ...deliveryTypes].map(({ name }) => name);
  const queues = queuesOf(config);
  const meters = new Map([
    ...[...config.types, ...deliveryTypes].map(({ name, allSteps }) => [name, new Meter(allSteps)] as const),
    ...queues.flatMap(unroutedTypesOf).map((name) => [name, new Meter([])] as const),
  ]);
  const heartbeat = new Heartbeat(db, namesHere, meters, queues);
  const context: WorkerContext = { db, transport, log, batchSize, stallMs, meters };

  const relay = new OutboxRelay(context, config);

  // What is published to a connection waits in Postgres. Each connection has a lane, and holds up no other.
  const deliveries = deliveryTypes.map((type) => new Lane(type, context, WITHOUT_QUEUE));
  const onPublished = (): void => {
    relay.wake();
    for (const lane of deliveries) lane.lookForStored();
  };
  const intakes = queues.map((queue) => new Intake(queue, context, { runsHere, onPublished }));
  const watches = intakes.map((intake) => new StallWatch(intake, context));

  const dropped = queues.filter(({ types }) => types.some(runsHere)).map((queue) => new DroppedWatch(queue, context));
  const reporter = new ResultReporter(queues, context);
  const polledTypes = [...namesHere, ...queues.flatMap(unroutedTypesOf)];

  const unroutedTypes = queues.map(({ unroutedType, retentionMs }) => ({ name: unroutedType, retentionMs }));
  const retained = [...config.types, ...deliveryTypes, ...unroutedTypes];

  const work = new WorkMeter(config, context);
  const workflows = new WorkflowScheduler(options.config, chosenWorkflows(config, only), context, (tried) =>
    work.countTry(tried),
  );

  const consoleUrl = config.settings.consoleUrl ?? options.address ?? 'http://127.0.0.1:8080';
  const holds = () => intakes.flatMap((intake) => intake.holds);
  const notifiers = config.settings.notify.map((rule) => new Notifier(rule, { config, consoleUrl, holds }, context));

  // Messages and runs stop first, so that the relay can still send what they publish as they finish.
  const stoppedFirst = [...intakes, ...dropped, ...notifiers, workflows];
  const stoppedLast = [relay, ...deliveries, reporter, recycler(context, typesHere), housekeeping(context, retained)];
  const parts = [...stoppedFirst, ...stoppedLast, ...watches, retryWatch(intakes, context)];

  const database = new Health('The database', log);
  const stopping = new AbortController();
  let polledAt: number | undefined;

  async function pollOnce(): Promise<void> {
    if (polledAt === undefined) {
      const versions = await migrate(db);
      if (versions.from !== versions.to) log.info(versions, 'Migrated the schema');
      await heartbeat.start();
    }

    const polled = await poll(db, polledTypes);
    polledAt = performance.now();
    database.clear();
    if (!stopping.signal.aborted) for (const part of parts) part.onPoll(polled);
    heartbeat.beat(
      problems(),
      intakes.flatMap((intake) => intake.heldTypes),
    );
  }

  async function keepPolling(): Promise<void> {
    context.tracing = await openTracing(process.env, transport.kind, log);

    while (!stopping.signal.aborted) {
      await pollOnce().catch((error) => database.report(errorText(error)));
      for (const intake of intakes) intake.checkHold(database.ageMs > CUT_OFF_MS);
      await sleep(POLL_MS, undefined, { signal: stopping.signal }).catch(() => {});
    }
  }

  function problems(): string[] {
    if (stopping.signal.aborted) return ['Stopping'];
    if (database.isFailing) return database.problems;
    if (polledAt === undefined) return ['Starting'];
    if (performance.now() - polledAt > LONGEST_SILENCE_MS) return ['The database: no answer'];
    return [...intakes, ...watches, ...deliveries, relay.health, reporter.health, workflows.health].flatMap(
      (part) => part.problems,
    );
  }

  async function stop(): Promise<void> {
    stopping.abort();
    await Promise.all(stoppedFirst.map((part) => part.stop()));
    await Promise.all([...stoppedLast.map((part) => part.stop()), polling]);
    if (!database.isFailing) await heartbeat.stop().catch(() => {});
    await context.tracing?.stop();
  }

  const polling = keepPolling();
  return { problems, metrics: metricsOf(context, watches, problems, work), stop };
}
