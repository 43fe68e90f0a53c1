import fc from 'fast-check';
import pg from 'pg';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { parseType } from '../../src/definition/parse-type.js';
import { TypeRunner } from '../../src/origins/messages/type-runner.js';
import { openDatabase } from '../../src/postgres/database.js';
import { migrate } from '../../src/store/migrate.js';
import { createDatabase } from '../support/database.js';
import { describeWith } from '../support/servers.js';
import { definitionOf } from './model/definition.js';
import { runOneAtATime } from './model/one-at-a-time.js';
import { resolveSteps, scenario, schemaOf } from './model/scenario.js';
import { jobsOf, runToTheEnd } from './run-type.js';

// Small enough for a scenario's rows to fill several slices.
vi.mock('../../src/executor/batched/slice.js', async (original) => ({ ...(await original()), SLICE_ROWS: 8 }));

const numRuns = Number(process.env.MODEL_RUNS ?? 120);
const seed = Number(process.env.MODEL_SEED ?? 1);

describeWith(['postgres'], 'a batch', () => {
  let database;
  let db;
  let client;

  beforeAll(async () => {
    database = await createDatabase('create extension citext');
    const withSettings = (schema) => {
      const url = new URL(database.url);
      url.searchParams.set('options', `-c search_path=${schema},public -c synchronous_commit=off`);
      return url.href;
    };

    db = openDatabase(withSettings('batched'), { schema: 'rowgate' });
    await migrate(db);
    client = new pg.Client(withSettings('model'));
    await client.connect();
  });

  afterAll(async () => {
    await Promise.all([db?.close(), client?.end()]);
    await database?.drop();
  });

  const tablesOf = async (schema) => {
    const rowsOf = (table) => `select '${table}' || row(t.*)::text from ${schema}.${table} t`;
    return (await database.rows(`${['one', 'two', 'three'].map(rowsOf).join(' union all ')} order by 1`)).flat();
  };

  test('leaves the tables, statuses and error log that its messages leave one at a time', {
    timeout: numRuns * 2000,
  }, async () => {
    const property = fc.asyncProperty(scenario, async (given) => {
      const steps = resolveSteps(given.steps);
      const remake = (schema) => `drop schema if exists ${schema} cascade; create schema ${schema}; ${schemaOf(given)}`;
      const forget = ['message_records', 'journal', 'error_log', 'rejections'].map(
        (table) => `delete from rowgate.${table};`,
      );
      await client.query(remake('model'));
      await db.query(`${forget.join('')} ${remake('batched')}`);

      const type = parseType(definitionOf(given.commit, steps));
      await runToTheEnd(new TypeRunner(db, type), jobsOf(type, given.messages));
      const expected = await runOneAtATime(client, given.commit, steps, given.messages);

      const statuses = await database.rows(`select status from rowgate.messages order by substr(message_id, 2)::int`);
      const errors = await database.rows(
        `select concat_ws(' ', key, 'row', row_number, coalesce(step, '-'), severity) from rowgate.error_log order by id`,
      );
      expect({ statuses: statuses.flat(), errors: errors.flat(), tables: await tablesOf('batched') }).toEqual({
        ...expected,
        tables: await tablesOf('model'),
      });
    });
    await fc.assert(property, { seed, numRuns, endOnFailure: process.env.MODEL_SHRINK === undefined });
  });
});
