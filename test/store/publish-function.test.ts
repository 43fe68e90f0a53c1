import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { createSite } from '../support/site.js';
import { uniqueName } from '../support/unique-name.js';
import { eventually } from '../worker/trail-site.js';

const SCHEMA = `
  create table counters (id int primary key, n int not null);
  create table seen (position serial, id int, n int, message_id text);
  create function capture() returns trigger language plpgsql as $$
    begin perform rowgate.publish('counted', to_jsonb(new)); return null; end $$;
  create trigger capture after update on counters for each row execute function capture();
  insert into counters values (1, 0), (2, 0)`;

const fields = { id: 'integer', n: 'integer' };
const TYPES = [
  {
    type: 'counted',
    key: 'id',
    source: { fields },
    steps: [{ name: 'note', insert: 'seen', set: { id: 'id', n: 'n', message_id: '$message.id' } }],
  },
  {
    type: 'count',
    source: { fields },
    steps: [{ name: 'add', update: 'counters', match: { id: 'id' }, set: { n: '$target.n + 1' } }],
  },
];

async function migratedSite(broker?) {
  const site = await createSite({ broker, schema: SCHEMA, types: TYPES });
  onTestFinished(() => site.remove());
  await site.cli(['migrate']);
  return site;
}

test("a trigger's messages leave only on commit, in the order of each row's changes, whoever makes them", async () => {
  const site = await migratedSite('rabbitmq');
  await site.sql(`select rowgate.publish('of.no.config', '{}')`);
  await site.sql(`select rowgate.publish('counted', '{"id": 3, "n": 1}', 'own') from generate_series(1, 2)`);
  const worker = await site.startWorker();

  async function change(): Promise<void> {
    const client = new pg.Client(site.database.url);
    await client.connect();
    for (let turn = 0; turn < 20; turn++) {
      const end = turn < 10 ? 'rollback' : 'commit';
      await client.query(`begin; update counters set n = n + 1 where id = ${1 + (turn % 2)}; ${end}`);
    }
    await client.end();
  }
  const messages = Array.from({ length: 40 }, (_, at) => ({ id: `m${at}`, body: { id: 1 + (at % 2) } }));
  await Promise.all([change(), change(), site.publish('count', messages)]);

  const inOrder = Array.from({ length: 30 }, (_, at) => at + 1).join();
  const seen = () => site.rows(`select string_agg(n::text, ',' order by position) from seen group by id order by id`);
  await eventually(seen).toEqual([[inOrder], [inOrder], ['1']]);
  expect(await site.rows('select message_id from seen where id = 3')).toEqual([['own']]);

  await eventually(() => site.rows('select name from rowgate.outbox')).toEqual([['of.no.config']]);
  expect(worker.output).toMatch(/Unknown type \\"of.no.config/);

  const explained = JSON.parse((await site.cli(['explain', 'count', '--json'])).stdout);
  expect(explained).toMatchObject({ single: [], clock: [] });
  expect(explained.locks).toContainEqual({ table: expect.stringContaining('outbox'), mode: 'append' });
});

test('publishing takes a grant, which opens no table, and bad arguments are refused', async () => {
  const site = await migratedSite();
  const role = uniqueName('role');
  const asRole = (grant, statement) =>
    site.sql(`create role ${role}; grant usage on schema rowgate to ${role}; ${grant};
      set local role ${role}; ${statement}; reset role; drop owned by ${role}; drop role ${role}`);
  const grant = `grant execute on function rowgate.publish to ${role}`;

  await expect(asRole('', `select rowgate.publish('counted', '{}')`)).rejects.toMatchObject({ code: '42501' });
  await expect(asRole(grant, 'select from rowgate.outbox')).rejects.toMatchObject({ code: '42501' });
  for (const bad of [`null, '{}'`, `'t', null`, `'t', '{}', ''`, `'t', '{}', repeat('é', 128)`]) {
    await expect(asRole(grant, `select rowgate.publish(${bad})`)).rejects.toMatchObject({ code: '22023' });
  }

  await asRole(grant, `select rowgate.publish('counted', '{"n": 12345678901234567890}')`);
  expect(await site.rows(`select convert_from(body, 'UTF8') from rowgate.outbox`)).toEqual([
    ['{"n": 12345678901234567890}'],
  ]);
});
