import pg from 'pg';
import { afterAll, beforeAll } from 'vitest';
import { parseType } from '../../../src/definition/parse-type.js';
import { storedJob } from '../../../src/origins/messages/job.js';
import { TypeRunner } from '../../../src/origins/messages/type-runner.js';
import { openDatabase } from '../../../src/postgres/database.js';
import { takeStored } from '../../../src/store/messages/stored.js';
import { migrate } from '../../../src/store/migrate.js';
import { createDatabase } from '../../support/database.js';
import { expectNewIds, jobsOf, runToTheEnd } from '../../support/run-type.js';
import { serverUrl } from '../../support/servers.js';
import { uniqueName } from '../../support/unique-name.js';
import { definitionOf } from './definition.js';
import type { Times } from './promised-order.js';
import { TABLES } from './scenario.js';

/** Notes the transaction that last set each message's status. A record's `xmin` may be that of a savepoint. */
const NOTE_COMMITS = `
  create table public.commits (key text primary key, transaction xid8);
  create function public.note_commit() returns trigger language plpgsql as $$ begin
    insert into public.commits values (new.key, pg_current_xact_id())
      on conflict (key) do update set transaction = excluded.transaction;
    return null;
  end $$;
  create trigger note_commit after insert or update of status on rowgate.message_records
    for each row execute function public.note_commit()`;

const FORGET = ['message_records', 'journal', 'error_log', 'rejections']
  .map((table) => `delete from rowgate.${table};`)
  .join('');

/** What a role or a database may have set. Rowgate's own schema comes first in the path, as for a role of its name. */
const AWKWARD_DEFAULTS = [
  'search_path=rowgate,actual,public',
  'bytea_output=escape',
  'extra_float_digits=0',
  'datestyle=SQL,DMY',
  'intervalstyle=sql_standard',
  'timezone=Asia/Tokyo',
  'array_nulls=off',
  'standard_conforming_strings=off',
  'xmloption=document',
];

function withOptions(given: string, settings: string[]): string {
  const url = new URL(given);
  const options = settings.map((setting) => `-c ${setting}`).join(' ');
  url.searchParams.set('options', `${url.searchParams.get('options') ?? ''} ${options}`.trim());
  return url.href;
}

const inEachTable = (select) => [...TABLES, 'trail'].map(select).join(' union all ');

/** The scenario's tables, in a schema of their own. */
class Side {
  readonly client: pg.Client;

  constructor(
    private readonly schema: string,
    readonly url: string,
  ) {
    this.client = new pg.Client(url);
  }

  async remake(statements: string) {
    await this.client.query(
      `drop schema if exists ${this.schema} cascade; create schema ${this.schema}; ${statements}`,
    );
  }

  async column(text: string): Promise<string[]> {
    return (await this.client.query({ text, rowMode: 'array' })).rows.flat();
  }

  /** Every row, with no serial number. Of its times, only whether it has them, and whether the stamp is the earlier. */
  rows() {
    const content = `to_jsonb(t) - '{id,at,stamp}'::text[] || jsonb_build_object(
      'at', at is not null, 'stamp', stamp is not null, 'stampedBeforeCreated', nullif(stamp < at and creator is not null, false))`;
    return this.column(
      `${inEachTable((table) => `select '${table} ' || jsonb_strip_nulls(${content})::text from ${table} t`)} order by 1`,
    );
  }

  /** A foreign key's action sets off a stamp and leaves the `writer` as it was. */
  async times({ references }): Promise<Times> {
    const stamps = references ? '' : `union all ${inEachTable((table) => `select writer, stamp from ${table}`)}`;
    const { rows } = await this.client.query(`
      select id, (extract(epoch from min(at)) * 1e6)::float8 as first, (extract(epoch from max(at)) * 1e6)::float8 as last
      from (${inEachTable((table) => `select ${table === 'trail' ? 'writer' : 'creator'}, at from ${table}`)} ${stamps}) t (id, at)
      where at is not null group by id`);
    return new Map(rows.map(({ id, first, last }) => [id, { first, last }]));
  }
}

class RowgateSide extends Side {
  readonly db = openDatabase(withOptions(this.url, AWKWARD_DEFAULTS), { schema: 'rowgate' });

  /** Ends the misfit that is in force. */
  private mend: string | undefined;

  override remake(statements: string) {
    this.mend = undefined;
    return super.remake(`${FORGET} delete from public.commits; ${statements}`);
  }

  async startMisfit({ start, end }) {
    await this.client.query(start);
    this.mend = end;
  }

  /** A type that does not fit is held, and so throws. Its messages run again once that is mended. */
  private async runHolding(runner: TypeRunner, jobs) {
    try {
      return await runner.run(jobs);
    } catch (error) {
      if (!this.mend) throw error;
      await this.client.query(this.mend);
      this.mend = undefined;
      return runner.run(jobs);
    }
  }

  /** Runs messages of the scenario's type, as one worker would. */
  worker(scenario, stopWith?: 'retry' | 'failed') {
    const type = parseType(definitionOf(scenario, stopWith));
    const runner = new TypeRunner(this.db, type);
    const holding = { run: (jobs) => this.runHolding(runner, jobs) };

    return {
      deliver: (messages) => {
        if (scenario.expectsNewIds) expectNewIds(runner);
        return runToTheEnd(
          holding,
          messages.flatMap((rows) => jobsOf(type, [rows], Number(rows[0].m.slice(1)))),
        );
      },
      replay: async (id: string) => {
        await this.client.query(
          `update rowgate.message_records set status = 'waiting', stored = true, attempts = 0, version = version + 1, due_at = now()
           where key = $1 and status = 'dead'`,
          [id],
        );
        const stored = (await takeStored(this.db, type.name, 100)).filter(({ key }) => key === id);
        await runToTheEnd(
          holding,
          stored.map((message) => storedJob(type, message)),
        );
      },
    };
  }

  /** The ids of the messages by their last commit. Those of one transaction count in the order of their arrival. */
  committed() {
    return this.column('select key from public.commits order by transaction, substr(key, 2)::int');
  }

  statuses() {
    return this.column('select status from rowgate.messages order by substr(message_id, 2)::int');
  }

  async errors() {
    const entries = await this.column(`
      select concat_ws(' ', message_id, 'row', coalesce(row_number::text, '-'), coalesce(step, case when code is null then check_name end, '-'), severity)
      from rowgate.errors`);
    return entries.sort();
  }
}

/** A database in which Rowgate and the reference each have their own tables. Both are a role that policies bind. */
export function useTwoSides() {
  const role = uniqueName();
  let database;

  const sides = {
    rowgate: undefined as unknown as RowgateSide,
    reference: undefined as unknown as Side,
    remake: ({ schema }) => Promise.all([sides.rowgate.remake(schema), sides.reference.remake(schema)]),
    async migrate({ migration, misfit }) {
      await Promise.all([sides.rowgate, sides.reference].map(({ client }) => client.query(migration)));
      if (misfit) await sides.rowgate.startMisfit(misfit);
    },
  };

  const urlFor = (schema: string): string =>
    withOptions(database.url, [
      `role=${role}`,
      `search_path=${schema},public`,
      'timezone=UTC',
      'synchronous_commit=off',
      'jit=off',
    ]);

  beforeAll(async () => {
    database = await createDatabase(
      `create extension citext; create role ${role}; grant all on schema public to ${role}`,
    );
    await database.sql(`grant all on database ${new URL(database.url).pathname.slice(1)} to ${role}`);

    sides.rowgate = new RowgateSide('actual', urlFor('actual'));
    sides.reference = new Side('expected', urlFor('expected'));
    await Promise.all([sides.rowgate.client.connect(), sides.reference.client.connect(), migrate(sides.rowgate.db)]);
    await sides.rowgate.client.query(NOTE_COMMITS);
  });

  afterAll(async () => {
    await Promise.all([sides.rowgate?.db.close(), sides.rowgate?.client.end(), sides.reference?.client.end()]);
    await database?.drop();
    const admin = new pg.Client(serverUrl('postgres'));
    await admin.connect();
    await admin.query(`drop role if exists ${role}`).finally(() => admin.end());
  });
  return sides;
}
