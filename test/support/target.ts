import { afterAll, beforeAll } from 'vitest';
import type { MessageType } from '../../src/definition/message-type.js';
import { parseType } from '../../src/definition/parse-type.js';
import { TypeRunner } from '../../src/origins/messages/type-runner.js';
import { openDatabase } from '../../src/postgres/database.js';
import { migrate } from '../../src/store/migrate.js';
import { createDatabase } from './database.js';
import { jobsOf, runToTheEnd } from './run-type.js';

/** One database for a suite. Each test makes tables of its own in it. */
export function useTarget() {
  let types = 0;
  const target = {
    database: undefined as any,
    db: undefined as any,
    type: (steps: object[], rest = {}, extensions = {}) => {
      const source = { fields: { k: 'text', v: 'decimal', items: { list: 'text' }, doc: 'json' } };
      return parseType(JSON.stringify({ type: `t${++types}`, source, steps, ...rest }), { extensions });
    },
    run: (type: MessageType, bodies: unknown[], first = 0) =>
      runToTheEnd(new TypeRunner(target.db, type), jobsOf(type, bodies, first)),
    column: async (text: string) => (await target.database.rows(text)).flat(),
  };

  beforeAll(async () => {
    target.database = await createDatabase();
    target.db = openDatabase(target.database.url, { schema: 'rowgate' });
    await migrate(target.db);
  });
  afterAll(async () => {
    await target.db?.close();
    await target.database?.drop();
  });
  return target;
}
