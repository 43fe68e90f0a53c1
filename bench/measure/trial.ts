import { setTimeout as sleep } from 'node:timers/promises';
import { createDatabase } from '../../test/support/database.js';
import { createSite, SERVER_OF, type Site } from '../../test/support/site.js';
import type { Server } from '../servers.js';
import type { Side, Worker } from '../sides/side.js';
import type { Context } from '../suite.js';
import { TYPE, type Workload } from '../workloads/workload.js';

const STALL_MS = 60_000;

/** One side on one workload, with a fresh database and queue. */
export interface Trial {
  readonly site: Site;
  readonly side: Side;
  readonly workload: Workload;
  readonly postgres: Server;
  /** Undefined for a side that keeps its queue in Postgres. */
  readonly broker: Server | undefined;
  start(databaseUrl?: string): Promise<Worker>;
}

export async function withTrial<T>(
  { options, servers }: Context,
  { side, workload, ...given }: { side: Side; workload: Workload; postgres?: Server },
  use: (trial: Trial) => Promise<T>,
): Promise<T> {
  const postgres = given.postgres ?? (await servers.get('postgres'));
  const brokerName = SERVER_OF[workload.broker];
  const broker = side.usesBroker ? await servers.get(brokerName) : undefined;

  const remote = workload.remoteSchema && (await createDatabase(workload.remoteSchema, postgres.url));
  const site = await createSite({
    broker: broker && workload.broker,
    schema: workload.schema,
    types: [`type: ${TYPE}\n${workload.definition}`, ...(workload.otherTypes ?? [])],
    ...(remote && {
      env: { CRM_URL: remote.url },
      files: { 'config/rowgate.yaml': `connections: { crm: { url: '${remote.url}' } }` },
    }),
    servers: { postgres: postgres.url, [brokerName]: broker?.url },
  });

  const workers: Worker[] = [];
  async function start(databaseUrl = site.database.url): Promise<Worker> {
    const worker = await side.start({
      site,
      workload,
      options,
      databaseUrl: workload.role ? `${databaseUrl}?options=-c%20role%3D${workload.role}` : databaseUrl,
    });
    workers.push(worker);
    return worker;
  }

  try {
    for (const sql of workload.laterSchema ?? []) await site.sql(sql);
    await side.prepare(site);
    return await use({ site, side, workload, postgres, broker, start });
  } finally {
    await Promise.all(workers.map((worker) => worker.stop()));
    await side.cleanUp?.(site);
    await site.remove();
    if (remote) await remote.drop();
  }
}

/**
 * Waits until this many messages have succeeded. It asks seldom while the end is far off, since counting takes CPU.
 * @param mayBeLate nothing is timed by its return, so it asks as seldom as it can
 */
export async function untilSucceeded(
  { site, side }: Trial,
  worker: Worker,
  count: number,
  mayBeLate = false,
): Promise<void> {
  let last = { done: 0, at: performance.now() };

  for (;;) {
    const { rows } = await site.sql(`select count(*)::int as done from (${side.successes}) successes`);
    const now = { done: rows[0].done as number, at: performance.now() };
    if (now.done >= count) return;

    if (worker.exit !== undefined || now.at - last.at > STALL_MS) {
      throw new Error(`${side.name} stopped after ${now.done} of ${count} messages:\n${worker.output.slice(-4000)}`);
    }

    const msLeft = now.done > last.done ? ((count - now.done) * (now.at - last.at)) / (now.done - last.done) : 0;
    if (now.done > last.done) last = now;
    await sleep(mayBeLate ? Math.min(Math.max(msLeft, 200), 3000) : Math.min(Math.max(msLeft / 2, 20), 500));
  }
}
