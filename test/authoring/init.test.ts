import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createDatabase } from '../support/database.js';
import { temporaryFolder } from '../support/folder.js';
import { runCli } from '../support/rowgate.js';
import { describeWith } from '../support/servers.js';

const SCHEMA = `
  create type mood as enum ('a', 'b'); create domain price as numeric(8, 2) check (value > 0);
  create table parents (id int primary key);
  create table "Odd Orders" (
    id serial primary key, order_no varchar(20) not null unique, "not" boolean, customer_email text not null,
    mood mood not null default 'a', amount price, placed timestamptz, tags text[], extra jsonb,
    parent int references parents, twice numeric generated always as (amount * 2) stored,
    status text not null default 'new' check (status <> ''), slug text not null);
  create function fill() returns trigger language plpgsql as $$ begin new.slug := lower(new.order_no); return new; end $$;
  create trigger fill before insert on "Odd Orders" for each row execute function fill()`;

const SAMPLES = {
  'order.json': `{"orderNo": "007", "not": true, "customer": {"id": 5, "email": "a@b.example"}, "amount": 12.50,
    "placed": 1790000000, "tags": ["x"], "extra": {"n": 12345678901234567890}, "status": null}`,
  'order.csv': '\uFEFFExport\r\n\r\nOrder No;Customer Email;Amount\r\nA;a@b.example;12,5\r\nB;c@d.example;1,5\r\n',
  'order.xml': '<order order-no="X"><customer><email>a@b.example</email></customer></order>',
  'wrapped.xml': '<export><orders><order order-no="X"/><order order-no="Y"/></orders></export>',
};

test('init leaves a folder that has files alone', async () => {
  const cwd = temporaryFolder(onTestFinished, { 'config/schema.sql': '-- mine' });

  expect(await runCli(['init'], { cwd })).toMatchObject({ code: 2, stderr: expect.stringContaining('not empty') });
  expect(readFileSync(join(cwd, 'config/schema.sql'), 'utf8')).toBe('-- mine');
});

describeWith(['postgres'], 'init --table', () => {
  test('drafts types whose tests pass, from a real table and samples in three formats', async () => {
    const database = await createDatabase(SCHEMA);
    onTestFinished(() => database.drop());
    const launch = { cwd: temporaryFolder(onTestFinished, SAMPLES), env: { DATABASE_URL: database.url } };
    const read = (path: string) => readFileSync(join(launch.cwd, 'config', path), 'utf8');
    const draft = (format: string) =>
      runCli(['init', '--table', 'Odd Orders', '--sample', `order.${format}`, '--type', format], launch);

    const { stdout } = await draft('json');
    expect(stdout).toContain('No column was found for: customer.id.');
    expect(stdout).not.toContain('slug');
    for (const format of ['csv', 'xml']) expect(await draft(format)).toMatchObject({ code: 0 });
    expect(await draft('xml')).toMatchObject({ code: 2, stderr: expect.stringContaining('Nothing was written') });
    expect((await runCli(['init', '--table', 'Odd Orders', '--sample', 'wrapped.xml'], launch)).stderr).toContain(
      'add source.rows: orders.order',
    );

    expect(read('types/json.yaml')).toMatch(/upsert: "Odd Orders"\s+match:\s+order_no: orderNo/);
    expect(read('tests/json.yaml')).toContain('12345678901234567890');
    expect(read('schema.sql').match(/create table/g)).toHaveLength(1);
    expect((await runCli(['test'], launch)).stdout).toContain('3 tests passed.');
    expect(await database.rows('select from "Odd Orders"')).toEqual([]);
  }, 120_000);
});
