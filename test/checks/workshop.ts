import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import type { Installation } from '../../src/admin/installation.js';
import { createAdmin } from '../../src/admin/operations.js';
import { loadConfig } from '../../src/definition/load.js';
import type { MessageType } from '../../src/definition/message-type.js';
import { type RunOptions, runType } from '../../src/origins/loads/run-type.js';
import { storedJob } from '../../src/origins/messages/job.js';
import { TypeRunner } from '../../src/origins/messages/type-runner.js';
import { type Database, openDatabase } from '../../src/postgres/database.js';
import { takeStored } from '../../src/store/messages/stored.js';
import { migrate } from '../../src/store/migrate.js';
import { createDatabase, type TestDatabase } from '../support/database.js';
import { jobsOf, runToTheEnd } from '../support/run-type.js';

export const STAFF = `
  create table department (id int primary key);
  create table employee (id int, name text, salary numeric, department_id int);
  insert into department values (10);`;

export const EMPLOYEE = {
  source: { fields: { id: 'integer', name: 'text', salary: 'decimal', departmentId: 'integer' } },
  checks: [
    { name: 'pk', unique: ['id'] },
    { name: 'department', references: 'department', match: { id: 'departmentId' } },
    { name: 'pay', condition: 'salary > 0', message: 'Salary {salary} is not positive' },
  ],
  steps: [{ name: 'add', insert: 'employee', set: { id: 'id', name: 'name', department_id: 'departmentId' } }],
};

const EMPTY_OWN_TABLES = `
  do $$ begin
    execute (select string_agg(format('delete from rowgate.%I', tablename), ';') from pg_tables
      where schemaname = 'rowgate' and tablename <> 'migrations');
  end $$`;

/** Gives the tests of a file one database. Each sets it up afresh, with a type named `t` or a check named `c`. */
export function workshops() {
  let database: TestDatabase;
  let db: Database;
  let root: string;

  beforeAll(async () => {
    root = await mkdtemp(join(tmpdir(), 'rowgate-checks-'));
    database = await createDatabase();
    db = openDatabase(database.url, { schema: 'rowgate' });
    await migrate(db);
  });

  afterAll(async () => {
    await db.close();
    await Promise.all([database.drop(), rm(root, { recursive: true })]);
  });

  async function define({ type, check }: { type?: object; check?: object }) {
    const dir = await mkdtemp(join(root, 'config-'));

    for (const [folder, value] of Object.entries({
      types: type && { type: 't', ...type },
      checks: check && { check: 'c', ...check },
    })) {
      await mkdir(join(dir, folder));
      if (value) await writeFile(join(dir, folder, 'one.yaml'), stringify(value));
    }

    const config = await loadConfig(dir, {});
    const messageType = config.types[0] as MessageType;
    const runner = type && new TypeRunner(db, messageType);
    const installation = { database: async () => db, config: async () => config } as Installation;
    let sent = 0;

    async function file(text: string, name = 'rows.csv'): Promise<string> {
      await writeFile(join(dir, name), text);
      return join(dir, name);
    }

    return {
      define,
      file,
      sql: database.sql,
      /** A connection of its own, until the test ends. */
      async connect(): Promise<pg.Client> {
        const client = new pg.Client(database.url);
        await client.connect();
        onTestFinished(() => client.end());
        return client;
      },
      /** Each row as its values joined by `|`. */
      rows: async (query: string) => (await database.rows(query)).map((row) => row.join('|')),
      admin: createAdmin(installation),
      adminAs: (name: string) => createAdmin({ ...installation, caller: { name, isReadOnly: false } }),
      run: async (csv?: string, options: RunOptions = {}) =>
        runType(db, config, messageType, { file: csv && (await file(csv)), ...options }),
      /** As one batch of messages. */
      send(bodies: readonly unknown[]): Promise<string[]> {
        sent += bodies.length;
        return runToTheEnd(runner, jobsOf(messageType, bodies, sent - bodies.length));
      },
      /** Runs what a replay has handed to the workers. */
      async work(): Promise<string[]> {
        const stored = await takeStored(db, 't', 1000);
        return runToTheEnd(
          runner,
          stored.map((message) => storedJob(messageType, message)),
        );
      },
    };
  }

  return async (schema: string, definitions: Parameters<typeof define>[0]) => {
    await database.sql(`drop schema public cascade; create schema public; ${schema}; ${EMPTY_OWN_TABLES}`);
    return define(definitions);
  };
}

export function csv(header: string, count: number, lineOf: (number: number) => string): string {
  return `${header}\n${Array.from({ length: count }, (_, index) => `${lineOf(index + 1)}\n`).join('')}`;
}
