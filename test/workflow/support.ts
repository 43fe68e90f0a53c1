import { afterAll, beforeAll, beforeEach } from 'vitest';
import { createAdmin } from '../../src/admin/operations.js';
import type { Extensions } from '../../src/definition/extensions.js';
import { loadConfig } from '../../src/definition/load.js';
import { type Database, openDatabase } from '../../src/postgres/database.js';
import { migrate } from '../../src/store/migrate.js';
import { folderWith } from '../definition/support.js';
import { createDatabase, type TestDatabase } from '../support/database.js';

export const TRAIL = 'create table trail (n serial primary key, what text)';
export const JOINED = { transaction: { join: true } };

export interface Extras {
  /** More definitions, by their path in the config folder. */
  readonly files?: Readonly<Record<string, object | string>>;
  readonly scripts?: Extensions['scripts'];
  readonly db?: Database;
  readonly env?: Record<string, string>;
}

/** A task that leaves its name in the trail. */
export function noting(name: string, keys: object = {}) {
  return { name, sql: `insert into trail (what) values ('${name}')`, ...keys };
}

export function failing(name: string, keys: object = {}) {
  return { name, sql: 'select 1 / 0', ...keys };
}

/** One database for a file's tests, with the trail emptied before each. */
export function useWorkbench(schema = '') {
  const bench = {
    target: undefined as unknown as TestDatabase,
    db: undefined as unknown as Database,
    trail: async () => (await bench.target.rows('select what from trail order by n')).flat(),

    /** Defines the workflow `w`. */
    async define(workflow: object, { files = {}, scripts = {}, db = bench.db, env = {} }: Extras = {}) {
      const entries = Object.entries({ 'workflows/w.yaml': { workflow: 'w', ...workflow }, ...files });
      const texts = entries.map(([path, each]) => [path, typeof each === 'string' ? each : JSON.stringify(each)]);
      const config = await loadConfig(await folderWith(Object.fromEntries(texts)), env, { scripts });
      const admin = createAdmin({ config: async () => config, database: async () => db, transport: Promise.reject });

      async function finish({ id }: { id: number }, signal = new AbortController().signal) {
        await admin('holdRunHere', { id, signal });
        const run = await admin('showRun', { id });
        const states = Object.fromEntries(run.tasks.map(({ name, status }) => [name, status]));
        return { ...run, states, task: (name: string) => run.tasks.find((task) => task.name === name) };
      }

      return {
        config,
        admin,
        finish,
        run: async (request: object = {}, signal?: AbortSignal) =>
          finish(await admin('startRun', { workflow: 'w', reserved: true, ...request }), signal),
        resume: async (id: number) => finish(await admin('resumeRun', { id, reserved: true })),
      };
    },

    run: async (workflow: object, extras?: Extras) => (await bench.define(workflow, extras)).run(),
  };

  beforeAll(async () => {
    bench.target = await createDatabase(`${TRAIL}; ${schema}`);
    bench.db = openDatabase(bench.target.url, { schema: 'rowgate', connections: 30 });
    await migrate(bench.db);
  });
  beforeEach(async () => {
    await bench.target.sql('delete from trail; delete from rowgate.workflow_runs');
  });
  afterAll(async () => {
    await bench.db.close();
    await bench.target.drop();
  });
  return bench;
}
