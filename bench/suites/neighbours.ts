import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import type { Site } from '../../test/support/site.js';
import { until } from '../../test/support/wait.js';
import { checkResult, checkRows } from '../measure/check-result.js';
import { median, percentile } from '../measure/statistics.js';
import { type Trial, untilSucceeded, withTrial } from '../measure/trial.js';
import { printRun } from '../report.js';
import { rowgate } from '../sides/rowgate.js';
import { type Context, type Finding, type Measurement, type Suite, under } from '../suite.js';
import { ACCOUNTS, DEPOSIT_SOURCE, type Deposit, deposits } from '../workloads/accounts.js';
import { generate, seededPick } from '../workloads/sample-data.js';
import { type Message, TYPE } from '../workloads/workload.js';

const LONGEST_WAIT_MS = 250;

const QUICK_MESSAGES = 400;
const INTERVAL_MS = 10;
const POLL_MS = 10;
const NEIGHBOUR_MESSAGES = 2000;

const BACKLOG = 60_000;
const APPLICATION_CONNECTIONS = 2;
const DEADLOCK_DETECTED = '40P01';

/** Another type on the table of accounts. Its messages name other rows than the quick type's do. */
interface Neighbour {
  readonly name: string;
  readonly step: string;
  /** What each of its messages adds to a balance. */
  readonly adds: number;
  /** The statement that holds it up, and the one that lets it finish, on one connection. */
  readonly hold: string;
  readonly release: string;
}

const NEIGHBOUR_TABLES = `
  create table pauses (seconds float8);
  create function pause() returns boolean language plpgsql
    as $$ begin perform pg_sleep(seconds) from pauses; return true; end $$;
  create table notes (reference text not null check (pause()));`;

const READS = '{ name: first, seek: accounts, match: { name: account } }';
const WRITES = '{ name: first, update: accounts, match: { name: account }, set: { balance: $target.balance + 1 } }';
const SLOW = { hold: 'insert into pauses values (0.1)', release: 'delete from pauses' };
const BLOCKED = { hold: `begin; select from accounts where id = ${ACCOUNTS + 1} for update`, release: 'commit' };

const NEIGHBOURS: readonly Neighbour[] = [
  { name: 'beside-slow-reader', step: READS, adds: 0, ...SLOW },
  { name: 'beside-slow-writer', step: WRITES, adds: 1, ...SLOW },
  { name: 'beside-blocked-type', step: WRITES, adds: 1, ...BLOCKED },
];

/** How long others wait who share a table with a type. */
export const neighbours: Suite = {
  name: 'neighbours',
  measurements: [...NEIGHBOURS.map(quickTypeBeside), { name: 'application', measure: applicationBesideBacklog }],
};

function quickTypeBeside(neighbour: Neighbour): Measurement {
  const otherType = `type: neighbour${DEPOSIT_SOURCE}
steps:
  - ${neighbour.step}
  - { name: addNote, insert: notes, set: { reference: reference } }`;
  const workload = { ...deposits, schema: deposits.schema + NEIGHBOUR_TABLES, otherTypes: [otherType] };

  return {
    name: neighbour.name,
    async measure(context) {
      const messages = deposits.backlog(context.options.messages ?? QUICK_MESSAGES);
      const runs: number[][] = [];
      for (let run = 0; run < context.options.runs; run++) {
        runs.push(
          await withTrial(context, { side: rowgate, workload }, (trial) => paceBeside(trial, neighbour, messages)),
        );
        printWaits('quick type', runs[run] as number[]);
      }
      return [waitFinding(`${neighbour.name}: publish to commit`, runs)];
    },
  };
}

/** Gives the quick type's waits while the neighbour is held up, and checks what both leave in the end. */
async function paceBeside(trial: Trial, neighbour: Neighbour, messages: Message<Deposit>[]): Promise<number[]> {
  const { site } = trial;
  const others = generate(NEIGHBOUR_MESSAGES, (_, number) => ({
    body: { reference: `N${number}`, account: `account${ACCOUNTS + (number % 100) + 1}`, amount: 0 },
  }));
  const notes = async () => Number(await site.rows('select count(*) from notes'));

  await site.publish(TYPE, messages.slice(0, 1));
  const worker = await trial.start();
  await untilSucceeded(trial, worker, 1);

  const waits = await withClient(site, async (client) => {
    await client.query(neighbour.hold);
    await site.publish('neighbour', others);

    async function publishThenRelease(sentAt: Map<string, number>): Promise<void> {
      await publishByClock(site, messages.slice(1), sentAt);
      await sleep(2 * LONGEST_WAIT_MS);
      if ((await notes()) === others.length) throw new Error('The neighbour was not held up to the end.');
      await client.query(neighbour.release);
    }
    const sentAt = new Map<string, number>();
    const [seenAt] = await Promise.all([watchReceipts(site, messages.length), publishThenRelease(sentAt)]);
    return [...sentAt].map(([reference, sent]) => (seenAt.get(reference) as number) - sent);
  });

  await until('the neighbour has finished', async () => (await notes()) >= others.length);
  await checkResult(trial, worker, messages);
  await checkRows(site, 'The neighbour', [
    { query: 'select reference from notes', rows: others.map(({ body }) => [body.reference]) },
    { query: `select sum(balance) from accounts where id > ${ACCOUNTS}`, rows: [[neighbour.adds * others.length]] },
  ]);
  return waits;
}

async function publishByClock(site: Site, messages: Message<Deposit>[], sentAt: Map<string, number>): Promise<void> {
  const confirmations: Promise<void>[] = [];
  const start = performance.now();
  for (const [index, message] of messages.entries()) {
    await sleep(Math.max(0, start + index * INTERVAL_MS - performance.now()));
    sentAt.set(message.body.reference, performance.now());
    confirmations.push(site.publish(TYPE, [message]));
  }
  await Promise.all(confirmations);
}

/** When each receipt was first visible to another connection, which is at most one poll after its commit. */
async function watchReceipts(site: Site, count: number): Promise<Map<string, number>> {
  const seenAt = new Map<string, number>();
  const deadline = performance.now() + count * INTERVAL_MS + 60_000;

  while (seenAt.size < count) {
    if (performance.now() > deadline) throw new Error(`The quick type stopped after ${seenAt.size} messages.`);
    const { rows } = await site.sql('select reference from receipts');
    for (const { reference } of rows) if (!seenAt.has(reference)) seenAt.set(reference, performance.now());
    await sleep(POLL_MS);
  }
  return seenAt;
}

async function applicationBesideBacklog(context: Context): Promise<Finding[]> {
  const backlog = deposits.backlog(context.options.messages ?? BACKLOG);
  const runs: number[][] = [];
  let deadlocks = 0;

  for (let run = 0; run < context.options.runs; run++) {
    const transactions = await withTrial(context, { side: rowgate, workload: deposits }, (trial) =>
      drainBesideApplication(trial, backlog),
    );
    runs.push(transactions.map(({ ms }) => ms));
    deadlocks += transactions.filter(({ committed }) => !committed).length;
    printWaits('application', runs[run] as number[]);
  }

  return [
    { what: 'application: deadlock errors', figure: String(deadlocks), target: { text: 'none', met: deadlocks === 0 } },
    waitFinding('application: a transaction', runs),
  ];
}

interface Transaction {
  readonly ms: number;
  /** False for the victim of a deadlock. */
  readonly committed: boolean;
}

async function drainBesideApplication(trial: Trial, backlog: Message<Deposit>[]): Promise<Transaction[]> {
  const { site } = trial;
  await rowgate.enqueue(site, backlog);
  const worker = await trial.start();
  await untilSucceeded(trial, worker, 1);

  const transactions: Transaction[] = [];
  let isDraining = true;
  const application = Array.from({ length: APPLICATION_CONNECTIONS }, (_, index) =>
    withClient(site, async (client) => {
      const pick = seededPick(index + 1);
      do transactions.push(await visit(client, [pick(ACCOUNTS), pick(ACCOUNTS)]));
      while (isDraining);
    }),
  );
  const draining = untilSucceeded(trial, worker, backlog.length).finally(() => {
    isDraining = false;
  });
  await Promise.all([draining, ...application]);

  await checkResult(trial, worker, backlog);
  const visits = 2 * transactions.filter(({ committed }) => committed).length;
  await checkRows(site, 'The application', [{ query: 'select sum(visits) from accounts', rows: [[visits]] }]);
  return transactions;
}

/** Locks its rows in the order of their ids, so that it never deadlocks with its own kind. */
async function visit(client: pg.Client, ids: number[]): Promise<Transaction> {
  const startedAt = performance.now();
  await client.query('begin');
  try {
    for (const id of ids.toSorted((a, b) => a - b)) {
      await client.query('update accounts set visits = visits + 1 where id = $1', [id]);
      await sleep(1);
    }
  } catch (error) {
    if ((error as pg.DatabaseError).code !== DEADLOCK_DETECTED) throw error;
  }
  // Postgres answers COMMIT with the tag ROLLBACK when a statement has failed.
  const { command } = await client.query('commit');
  return { ms: performance.now() - startedAt, committed: command === 'COMMIT' };
}

async function withClient<T>(site: Site, use: (client: pg.Client) => Promise<T>): Promise<T> {
  const client = new pg.Client(site.database.url);
  await client.connect();
  return use(client).finally(() => client.end());
}

function printWaits(label: string, waits: readonly number[]): void {
  const [middle, high, longest] = [0.5, 0.99, 1].map((share) => percentile(waits, share).toFixed(0));
  printRun(label, `${waits.length} waits: median ${middle} ms, 99th percentile ${high} ms, longest ${longest} ms`);
}

function waitFinding(what: string, runs: readonly number[][]): Finding {
  return under(
    `${what}, 99th percentile`,
    median(runs.map((waits) => percentile(waits, 0.99))),
    LONGEST_WAIT_MS,
    ' ms',
  );
}
