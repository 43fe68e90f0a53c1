import { join } from 'node:path';
import pg from 'pg';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { Testbed } from '../../src/authoring/testing/testbed.js';
import { loadConfig } from '../../src/definition/load.js';
import { runType } from '../../src/origins/loads/run-type.js';
import { prepareJob } from '../../src/origins/messages/job.js';
import { TypeRunner } from '../../src/origins/messages/type-runner.js';
import { traceMessage } from '../../src/origins/trace/trace-message.js';
import { explainPlan } from '../../src/plan/explain/explain-plan.js';
import { loadPlan } from '../../src/plan/load-plan.js';
import { useJobs } from '../origins/messages/jobs-site.js';
import { createDatabase } from '../support/database.js';
import { temporaryFolder } from '../support/folder.js';
import { startProxy } from '../support/proxy.js';
import { runToTheEnd } from '../support/run-type.js';
import { describeWith } from '../support/servers.js';
import { until } from '../support/wait.js';
import { tally, times } from './support.js';

const CRM = `create table contacts (id int primary key, email text); create table calls (n int);
  insert into contacts select n, 'c' || n from generate_series(1, 2500) n;
  create view picky as select id, email, 1 / (id - 7) as ratio from contacts;
  create view stamped as select id, statement_timestamp()::text as email from contacts;
  create view gated as select * from contacts where pg_advisory_xact_lock_shared(1) is not null;
  create function sneak() returns int language sql as 'insert into calls values (1) returning n'`;

const seeking = (table: string, read = 'email') => `
source: { fields: { id: integer } }
steps:
  - { name: contact, seek: ${table}, connection: crm, match: { id: id }, on: { zero: { log: true } } }
  - { name: save, insert: TABLE, set: { id: id, email: $contact.${read} } }`;

const loading = (source: string) => `
source: { connection: crm, ${source}, fields: { id: integer, email: text } }
steps: [{ name: save, insert: TABLE, set: { id: id, email: email } }]`;

async function configOf(url: string, name: string, text: string, more = {}, timeout = '2s') {
  const dir = temporaryFolder(onTestFinished, {
    'config/rowgate.yaml': `connections: { crm: { url: "${url}", timeout: ${timeout} } }`,
    'config/types/t.yaml': `type: ${name}${text.replaceAll('TABLE', name)}`,
    ...more,
  });
  return loadConfig(join(dir, 'config'), {});
}

describeWith(['postgres'], 'a Postgres connection', () => {
  const site = useJobs();
  let crm;
  let count = 0;
  beforeAll(async () => {
    crm = await createDatabase(CRM);
  });
  afterAll(() => crm.drop());

  async function define(text: string, url = crm.url, timeout = '2s') {
    const name = `r${++count}`;
    await site.database.sql(`create table ${name} (id int, email text)`);
    const config = await configOf(url, name, text, {}, timeout);
    const [type] = config.types;
    const job = (id) =>
      prepareJob(type, { id: `${id}`, body: Buffer.from(`{"id":${id}}`), headers: {}, redelivered: false });
    const select = async (columns) => (await site.database.rows(`select ${columns} from ${name}`))[0];
    return { config, type, job, select, runner: new TypeRunner(site.db, type) };
  }

  test('shares statements, and fails only the row whose lookup Postgres refuses', async () => {
    const shared = await define(seeking('stamped'));
    await runToTheEnd(shared.runner, times(200, shared.job));
    expect(await shared.select('count(*), count(distinct email) < 100')).toEqual(['200', 't']);

    const { runner, job, select } = await define(seeking('picky', 'ratio'));
    expect(tally(await runToTheEnd(runner, [...times(20, job), job(-1)]))).toEqual({ succeeded: 19, dead: 2 });
    expect(await select("count(*), max(id) filter (where email = '1'), bool_or(id = 7)")).toEqual(['19', '8', 'f']);
  });

  test.each(['cut', 'silence'])('spends no attempt and quotes no part of its URL after a %s', async (fault) => {
    const link = await startProxy(crm.url);
    onTestFinished(link.close);
    const { runner, job, select, type } = await define(seeking('contacts'), link.url);
    await runToTheEnd(runner, [job(1)]);

    link[fault]();
    const jobs = [job(2), job(3)];
    for (const _ of Array(fault === 'cut' ? 5 : 1)) {
      await expect(runner.run(jobs)).rejects.toThrow(/^The connection "crm" is not available: [\w ]+$/);
    }
    link.restore();

    expect(await runToTheEnd(runner, jobs)).toEqual(['succeeded', 'succeeded']);
    expect(await select("string_agg(email, ' ' order by id)")).toEqual(['c1 c2 c3']);
    const attempts = await site.database.rows('select max(attempts) from rowgate.messages where type = $1', [
      type.name,
    ]);
    expect(attempts).toEqual([['1']]);
  });

  test.each([1, 20])('is waited for with no lock held, also after a write, by %i messages', async (messages) => {
    const { runner, job, select, type } = await define(
      `
source: { fields: { id: integer } }
steps:
  - { name: save, upsert: TABLE, match: { id: id }, set: { email: "'unknown'" } }
  - { name: contact, seek: gated, connection: crm, match: { id: id } }
  - { name: mend, update: TABLE, match: { id: id }, set: { email: $contact.email } }`,
      crm.url,
      '2m',
    );
    const gatekeeper = new pg.Client(crm.url);
    await gatekeeper.connect();
    onTestFinished(() => gatekeeper.end());
    await gatekeeper.query('select pg_advisory_lock(1)');

    const running = runToTheEnd(runner, times(messages, job));
    const waiters = `select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'advisory'`;
    await until('the lookup waits', async () => (await crm.rows(waiters))[0][0] === '1');
    await site.database.sql(`begin; lock table ${type.name}; commit`);
    expect(await crm.rows(waiters)).toEqual([['1']]);

    await gatekeeper.query('select pg_advisory_unlock(1)');
    expect(tally(await running)).toEqual({ succeeded: messages });
    expect(await select("count(*), bool_and(email = 'c' || id)")).toEqual([`${messages}`, 't']);
  });

  test('is checked, explained and traced against its own tables', async () => {
    await expect(loadPlan(site.db, (await define(seeking('contacts', 'emial'))).type)).rejects.toThrow('"email"?');

    const { type } = await define(seeking('contacts'));
    const { steps, locks } = await explainPlan(site.db, await loadPlan(site.db, type));
    expect(steps[0]).toMatchObject({ kind: 'seek', table: 'contacts in crm', shared: true });
    expect(locks).toHaveLength(1);

    expect((await traceMessage(site.db, type, Buffer.from('{"id":4}'))).rows[0]?.steps[0]).toMatchObject({
      operation: 'seek contacts in crm',
      values: { match: { id: '4' }, result: { email: '"c4"' } },
    });
  });

  test('gives a load its table or its query, and lets neither write', async () => {
    const load = async (source) => {
      const { config, type, select } = await define(loading(source));
      await runType(site.db, config, type);
      return select('count(distinct id), min(email)');
    };

    expect(await load('table: contacts, where: id > 1')).toEqual(['2499', 'c10']);
    expect(await load('query: select * from contacts where id = 5')).toEqual(['1', 'c5']);
    await expect(load('query: select sneak() as id')).rejects.toThrow('read-only');
    await expect(load('table: contacts, afterRow: delete')).rejects.toThrow('A connection is read-only');
  });
});

test('a test finds the tables of a connection in the schema of its name', async () => {
  const testbed = new Testbed(
    await configOf('postgres://127.0.0.1:1/none', 'orders', seeking('contacts'), {
      'config/types/copy.yaml': `type: copy${loading('query: select * from contacts').replace('TABLE', 'orders')}`,
      'config/schema.sql':
        'create table orders (id int, email text); create schema crm; create table crm.contacts (like orders)',
    }),
  );
  onTestFinished(() => testbed.close());
  await testbed.reset();

  await testbed.insert('crm.contacts', [{ id: 1, email: 'a' }]);
  await testbed.send('orders', { id: 1 });
  await runType(testbed.db, testbed.config, testbed.config.types[0]);
  expect(await testbed.query('select email from orders')).toEqual([{ email: 'a' }, { email: 'a' }]);
});
