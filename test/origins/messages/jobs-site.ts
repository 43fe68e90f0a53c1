import { afterAll, beforeAll } from 'vitest';
import type { Extensions } from '../../../src/definition/extensions.js';
import type { MessageType } from '../../../src/definition/message-type.js';
import { parseType } from '../../../src/definition/parse-type.js';
import { type Incoming, type Job, prepareJob, storedJob } from '../../../src/origins/messages/job.js';
import { TypeRunner } from '../../../src/origins/messages/type-runner.js';
import { type Database, openDatabase } from '../../../src/postgres/database.js';
import { takeStored } from '../../../src/store/messages/stored.js';
import { migrate } from '../../../src/store/migrate.js';
import { createDatabase, type TestDatabase } from '../../support/database.js';
import { runToTheEnd } from '../../support/run-type.js';

/** Asks for a retry on each of the first `fails` attempts. */
export const FLAKY = "IF($message.attempt <= fails, ENDJOB('retry'), TRUE)";

export const NOTE = { name: 'note', insert: 'TRAIL', set: { what: 'what' } };

const FIELDS = { what: 'text', k: 'text', fails: { type: 'integer', default: 0 } };

/** A type with a table of its own, which its steps call TRAIL. */
export class Subject {
  constructor(
    readonly type: MessageType,
    private readonly db: Database,
    private readonly database: TestDatabase,
  ) {}

  /** Its id is its `what` unless another is given. */
  job(body: Record<string, unknown> | unknown[], incoming: Partial<Incoming> = {}): Job {
    const id = Array.isArray(body) ? 'rows' : body.what;
    const message = { id, body: Buffer.from(JSON.stringify(body)), headers: {}, redelivered: false, ...incoming };
    return prepareJob(this.type, message as Incoming);
  }

  /** As a worker of its own. Gives the kind of each settlement. */
  run(...jobs: Job[]): Promise<string[]> {
    return runToTheEnd(new TypeRunner(this.db, this.type), jobs);
  }

  /** Runs a message whose `FLAKY` step asks for one retry, and then that retry. */
  async runWithRetry(meanwhile?: () => Promise<unknown>): Promise<void> {
    await this.run(this.job({ what: 'a', fails: 1 }));
    await meanwhile?.();
    await this.skipAhead();
    await this.run(this.job({ what: 'a', fails: 1 }));
  }

  async take(limit = 100): Promise<Job[]> {
    return (await takeStored(this.db, this.type.name, limit)).map((stored) => storedJob(this.type, stored));
  }

  /** Ends every delay and lease, except of a record that a worker has locked: waiting for it could deadlock. */
  async skipAhead(): Promise<void> {
    const text = `update rowgate.message_records set due_at = due_at - interval '1 day' where type = $1
      and key = any (array(select key from rowgate.message_records where type = $1 for update skip locked))`;
    await this.database.sql(text, [this.type.name]);
  }

  /** Runs stored messages until none is left. */
  async drain(limit?: number): Promise<void> {
    for (;;) {
      await this.skipAhead();
      const jobs = await this.take(limit);
      if (jobs.length === 0) return;
      await this.run(...jobs);
    }
  }

  async trail(): Promise<unknown[]> {
    return (await this.database.rows(`select what from ${this.type.name} order by n`)).flat();
  }

  /** The type's rows in one of Rowgate's relations, sorted, each with its columns joined by a space. */
  async own(relation: string, columns: string): Promise<string[]> {
    const rows = await this.database.rows(`select ${columns} from rowgate.${relation} where type = $1`, [
      this.type.name,
    ]);
    return rows.map((row) => row.join(' ')).sort();
  }

  statuses(): Promise<string[]> {
    return this.own('messages', 'message_id, status, attempts');
  }
}

/** One database for a suite. */
export function useJobs() {
  let count = 0;

  const site = {
    database: undefined as unknown as TestDatabase,
    db: undefined as unknown as Database,

    async subject(keys: object = {}, extensions: Extensions = {}): Promise<Subject> {
      const name = `t${++count}`;
      await site.database.sql(`create table ${name} (n serial primary key, what text check (what <> 'bad'))`);
      return site.redefine(name, keys, extensions);
    },

    redefine(name: string, keys: object, extensions: Extensions = {}): Subject {
      const retry = { attempts: 3, delays: ['1h'] };
      const spec = { type: name, retry, source: { fields: FIELDS }, steps: [{ ...NOTE, when: FLAKY }], ...keys };
      const type = parseType(JSON.stringify(spec).replaceAll('TRAIL', name), { extensions });
      return new Subject(type, site.db, site.database);
    },
  };

  beforeAll(async () => {
    site.database = await createDatabase();
    site.db = openDatabase(site.database.url, { schema: 'rowgate' });
    await migrate(site.db);
  });
  afterAll(async () => {
    await site.db?.close();
    await site.database?.drop();
  });
  return site;
}

/** Holds up whoever calls `pass` until it is opened. */
export function gate() {
  let open = () => {};
  let arrive = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  const reached = new Promise<void>((resolve) => {
    arrive = resolve;
  });

  function pass(): Promise<void> {
    arrive();
    return opened;
  }
  return { open, reached, pass };
}
