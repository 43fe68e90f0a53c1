import fc from 'fast-check';
import pg from 'pg';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parseType } from '../../../src/definition/parse-type.js';
import { TypeRunner } from '../../../src/origins/messages/type-runner.js';
import { openDatabase } from '../../../src/postgres/database.js';
import { migrate } from '../../../src/store/migrate.js';
import { createDatabase } from '../../support/database.js';
import { expectNewIds, jobsOf, runToTheEnd } from '../../support/run-type.js';
import { describeWith } from '../../support/servers.js';
import { type Action, anomalies, type Outcome } from './serial-order.js';
import { definitionOf, type Mix, scenarios, schemaOf, WORKERS } from './shared-table.js';

const RUNS = Number(process.env.MODEL_RUNS ?? 1);
const SEED = Number(process.env.MODEL_SEED ?? 1);

const WRITES: Action[] = ['append', 'upsert'];
const READS: Action[] = ['readLog', 'readLog', 'readMarks'];
const ANY: Action[] = [...WRITES, ...READS, 'mark'];

const INSERT_MISSING = `insert into cells (k, alias, kind, log)
  select k, 'alias of ' || k, 'log', '' from unnest($1::text[]) k, pg_sleep(0.002) on conflict do nothing`;

const MIXES: Record<string, Mix> = {
  'one type': { types: [WRITES], columns: ['k'] },
  'types that read one key and write another': { types: [[...WRITES, 'readLog'], ANY], columns: ['k'] },
  'a type that only reads and one that only inserts': {
    types: [WRITES, READS, ['mark']],
    columns: ['k'],
    isCrowded: true,
  },
  'types that look rows up by different columns': { types: [WRITES, ANY, ANY], columns: ['k', 'alias'] },
  'an application that inserts the same keys': { types: [WRITES], columns: ['k'], isRaced: true },
  'a backlog': { types: [[...WRITES, 'readLog']], columns: ['k'], isBacklog: true },
};

describeWith(['postgres'], 'several workers and an application leave what some serial order leaves', () => {
  let database;
  let workers: ReturnType<typeof openDatabase>[] = [];
  let typesMade = 0;

  beforeAll(async () => {
    database = await createDatabase('create extension citext');
    workers = Array.from({ length: WORKERS }, () => openDatabase(database.url, { schema: 'rowgate' }));
    await migrate(workers[0]);
  });

  afterAll(async () => {
    await Promise.all(workers.map((db) => db.close()));
    await database?.drop();
  });

  function messagesOf({ messages, types, keys, ignoresCase }) {
    return messages.map((message, number) => {
      const { operations, isOrdered } = types[message.type];
      const [x, y] = [message.x, message.x + 1 + (message.y % (keys - 1))].map((key) => `k${key % keys}`);
      const spell = (key: string) => (ignoresCase && message.isUpperCase ? key.toUpperCase() : key);
      return {
        ...message,
        number,
        id: `m${number}`,
        body: { m: `m${number}`, x: spell(x), y: spell(y), fails: message.fails },
        operations: message.fails ? [] : operations.map(({ action }, index) => ({ action, key: [x, y][index] })),
        queue: message.isRepeated ? undefined : `${message.worker} ${message.type}`,
        orderKey: isOrdered ? spell(x) : undefined,
      };
    });
  }

  /** Gives the ids of the messages that have succeeded here. */
  async function consume(db, type, messages, { deliverySize, expectsNewIds }): Promise<string[]> {
    const runner = new TypeRunner(db, type);
    const kinds: string[] = [];
    for (let start = 0; start < messages.length; start += deliverySize) {
      const jobs = messages
        .slice(start, start + deliverySize)
        .flatMap((each) => jobsOf(type, [each.body], each.number));
      if (expectsNewIds) expectNewIds(runner);
      kinds.push(...(await runToTheEnd(runner, jobs)));
    }
    return messages.filter((_, index) => kinds[index] === 'succeeded').map(({ id }) => id);
  }

  /** It locks its rows in the order of their ids. A deadlock error would fail the test. */
  async function runApplication(
    application: pg.Client,
    { transactions, keys, isRaced },
  ): Promise<Map<string, string[]>> {
    const written = new Map<string, string[]>();

    for (const [index, numbers] of transactions.entries()) {
      const names = numbers.map((number) => `k${number % keys}`);
      await application.query('begin');
      if (isRaced) await application.query(INSERT_MISSING, [names]);
      const { rows } = await application.query(
        `select id, lower(k) as k from cells where k = any ($1) and kind = 'log' order by id`,
        [names],
      );
      for (const { id } of rows) {
        await application.query(`update cells set log = log || ' a${index}' where id = ${id}; select pg_sleep(0.001)`);
      }
      await application.query('commit');
      written.set(
        `a${index}`,
        rows.map(({ k }) => k),
      );
    }
    return written;
  }

  async function readOutcome(): Promise<Outcome> {
    const idsIn = (text: string | null) => text?.match(/\S+/g) ?? [];
    const logs = await database.rows(`select lower(k), log from cells where kind = 'log'`);
    const seen = await database.rows(`select message || ' ' || lower(k), string_agg(ids, ' ') from seen group by 1`);
    const seenBy = new Map<string, string>(seen);

    return {
      logs: logs.map(([key, log]) => [key, idsIn(log)]),
      marks: await database.rows(`select lower(k), log from cells where kind = 'mark'`),
      seen: (id, key) => idsIn(seenBy.get(`${id} ${key}`) ?? null),
    };
  }

  async function hasSerialOrder(scenario) {
    await database.sql(schemaOf(scenario));
    const types = scenario.types.map((type) => parseType(definitionOf(type, `t${++typesMade}`)));
    const messages = messagesOf(scenario);

    const application = new pg.Client(database.url);
    await application.connect();

    const consumers = workers.flatMap((db, worker) =>
      types.map((type, index) => {
        const isHere = (each) => each.worker === worker || (each.isRepeated && (each.worker + 1) % WORKERS === worker);
        const own = messages.filter((each) => each.type === index && isHere(each));
        return consume(db, type, own, scenario);
      }),
    );
    const writing = runApplication(application, scenario).finally(() => application.end());
    await Promise.allSettled([writing, ...consumers]);
    const [transactions, ...succeeded] = await Promise.all([writing, ...consumers]);

    expect(anomalies(messages, transactions, await readOutcome()).slice(0, 5)).toEqual([]);
    expect(succeeded.flat().sort()).toEqual(messages.flatMap(({ id, fails }) => (fails ? [] : [id])).sort());
  }

  for (const [index, [name, mix]] of Object.entries(MIXES).entries()) {
    test(`with ${name}`, { timeout: 120_000 * RUNS }, async () => {
      // The timing differs from run to run, so a smaller scenario that passes would prove nothing.
      const options = {
        seed: SEED * 1000 + index,
        numRuns: (mix.isBacklog ? 1 : 4) * RUNS,
        endOnFailure: true,
        unbiased: true,
      };
      const result = await fc.check(fc.asyncProperty(scenarios(mix), hasSerialOrder), options);
      if (!result.failed) return;

      const [{ messages, transactions, ...setting }] = result.counterexample as any[];
      const error = result.errorInstance as Error;
      error.message += `\nIn run ${result.numRuns}: ${JSON.stringify(setting)}`;
      throw error;
    });
  }
});
