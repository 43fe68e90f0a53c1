/** Schemas as teams have them, each with all the effects that its steps must be found to have. */

export interface TableStep {
  table: string;
  does: string;
  sets?: string[] | 'all';
  given?: string[];
}

export interface Shape {
  name: string;
  schema?: string;
  /** Each step, followed by the lines that `describeEffects` gives for it. */
  steps: [TableStep | string, ...string[]][];
}

export const BASE = `
  create extension citext; create extension hstore; create extension moddatetime; create extension isn;
  create extension "uuid-ossp";
  create table customers (id serial primary key, email text unique, name text, orders int default 0);
  create table orders (id int primary key, customer_id int references customers, status text, total numeric, at timestamptz);
  create table audit (order_id int, what text);`;

const insert = (table: string, ...given: string[]): TableStep => ({ table, does: 'insert', given });
const update = (table: string, ...sets: string[]): TableStep => ({ table, does: 'update', sets });
const remove = (table: string): TableStep => ({ table, does: 'delete' });
const read = (table: string): TableStep => ({ table, does: 'read' });

const fn = (head: string, body: string) => `create function ${head} language plpgsql as $f$ ${body} $f$;`;
const trigger = (when: string, body: string, each = 'for each row', name = 't') =>
  `${fn(`${name}() returns trigger`, body)} create trigger ${name} ${when} ${each} execute function ${name}();`;

const UPDATED = ['read orders', 'update orders (status)'];

const TABLES: Shape[] = [
  {
    name: 'a plain table has only its own access',
    steps: [
      [insert('customers'), 'insert customers'],
      [read('orders'), 'read orders'],
      [update('orders', 'customer_id'), 'read orders', 'update orders (customer_id)'],
      [remove('customers'), 'read customers', 'delete customers'],
    ],
  },
  {
    name: 'only a whole default of the clock can be supplied',
    schema: `create table t (a timestamptz default now(), b timestamp default localtimestamp, c date default now(),
      d timestamptz default now() + '1 day', e timestamptz default clock_timestamp(), f date default 'today'::text::date)`,
    steps: [
      [insert('t', 'c', 'd', 'f'), 'insert t', 'default a on insert', 'default b on insert'],
      [insert('t', 'a', 'b'), 'insert t', 'clock: calls now', 'clock: calls now', "clock: reads the time 'today'"],
      ['insert into t (b, c, d, f) values (null, null, null, null)', 'insert t', 'clock: calls now'],
      ['update t set a = default', 'read t ()', 'update t (a)', 'clock: calls now'],
    ],
  },
  {
    name: 'checks, indexes, generated columns and domains call functions, whatever volatility they declare',
    schema: `${['a', 'b', 'c', 'd', 'e'].map((name) => `create table ${name} (); create function ${name}(int) returns int immutable language sql as 'select count(*)::int from public.${name}';`).join('')}
      create domain inner_domain int check (d(value) >= 0); create domain outer_domain inner_domain default e(1);
      create table t (n int check (a(n) >= 0), g int generated always as (c(n)) stored, o outer_domain, other int);
      create index on t (b(n))`,
    steps: [
      [insert('t'), 'insert t', '> read a ()', '> read b ()', '> read c ()', '> read d ()', '> read e ()'],
      [update('t', 'n'), 'read t', 'update t (n,g)', '> read a ()', '> read b ()', '> read c ()'],
      [remove('t'), 'read t', 'delete t'],
      ['select 1::outer_domain', '> read d ()'],
    ],
  },
  {
    name: 'keys cascade as far as they reach',
    schema: `create table a (id int primary key, n int);
      create table b (id int primary key, a int references a on delete cascade on update cascade);
      create table c (b int references b on delete set null); create table d (b int references b);
      create table tree (id int primary key, parent int references tree on delete cascade)`,
    steps: [
      [
        remove('a'),
        'read a',
        'delete a',
        '> delete b cascades',
        '> update c (b) cascades',
        '> reference d (b)',
        '> reference b (id)',
      ],
      [update('a', 'n'), 'read a', 'update a (n)'],
      [update('a', 'id'), 'read a', 'update a (id)', '> update b (a) cascades', '> reference a (id)'],
      [insert('tree'), 'insert tree'],
      [remove('tree'), 'read tree', 'delete tree', '> delete tree cascades'],
    ],
  },
  {
    name: 'only the deferred constraints that a write can queue count',
    schema: `create table t (c int references customers deferrable initially deferred, n int);
      create table u (n int unique deferrable initially deferred); create table v (n int unique deferrable);
      ${trigger('after insert on audit', 'begin return null; end', 'initially deferred for each row').replace('create trigger', 'create constraint trigger')}`,
    steps: [
      [insert('t'), 'insert t', 'defers constraints'],
      [update('t', 'n'), 'read t', 'update t (n)'],
      [insert('customers'), 'insert customers'],
      [remove('customers'), 'read customers', 'delete customers', 'defers constraints'],
      [insert('u'), 'insert u', 'defers constraints'],
      [insert('v'), 'insert v'],
      [insert('audit'), 'insert audit', 'defers triggers', 'per statement: runs at the commit'],
    ],
  },
  {
    name: 'policies count for the commands that they are for',
    schema: `create function used() returns bigint language sql stable security definer as 'select count(*) from audit';
      create policy tenant on orders using (status = current_setting('app.tenant'));
      create policy quota on orders for insert with check (used() < 3);
      create policy mine on orders for update using (customer_id in (select id from customers));
      create policy unused on customers using (used() > 0);
      alter table orders enable row level security`,
    steps: [
      [read('orders'), 'read orders'],
      [insert('orders'), 'insert orders', '> read audit ()'],
      [update('orders', 'status'), ...UPDATED, '> read customers (id)'],
      ['select 1 from orders for update', 'read orders', '> read customers (id)'],
    ],
  },
  {
    name: 'partitions bring their own triggers and checks, and count as their root',
    schema: `create table t (k int, n int) partition by list (k); create table t1 partition of t for values in (1);
      create table t2 partition of t for values in (2, 3) partition by list (k);
      create table t3 partition of t2 (n default txid_current(), check (n < extract(year from now()))) default;
      ${trigger('after delete on t3', 'begin insert into audit values (old.k); return null; end')}
      ${trigger('after update on t1', 'begin return null; end', 'for each statement', 's')}`,
    steps: [
      [insert('t'), 'insert t', 'clock: calls now'],
      [update('t', 'n'), 'read t', 'update t (n)', 'clock: calls now'],
      [update('t', 'k'), 'read t', 'update t (k)', '> insert audit', 'clock: calls now'],
      [insert('t3'), 'insert t', 'clock: calls now', 'state: calls txid_current'],
      [remove('t1'), 'read t', 'delete t'],
      ['select n from t1', 'read t'],
    ],
  },
  {
    name: 'a trigger of a partitioned table counts once, even if only a partition has it enabled',
    schema: `create table t (k int references customers) partition by list (k);
      create table t1 partition of t for values in (1); create table t2 partition of t default;
      ${trigger('after insert on t', 'begin insert into audit values (new.k); return null; end')}
      alter table t disable trigger t; alter table t2 enable trigger t`,
    steps: [[insert('t'), 'insert t', '> insert audit']],
  },
  {
    name: 'a child table takes updates, but no inserts',
    schema: `create table old_orders () inherits (orders);
      ${trigger('after insert or update on old_orders', 'begin insert into audit values (new.id); return null; end')}`,
    steps: [
      [insert('orders'), 'insert orders'],
      [update('orders', 'status'), ...UPDATED, '> insert audit'],
      [read('old_orders'), 'read orders'],
    ],
  },
  {
    name: 'a view counts as all that is behind it',
    schema: `create function spent(c int) returns numeric language sql stable return (select sum(total) from orders where customer_id = c);
      create view spending as select id, spent(id) from customers; create view top as select * from spending;
      create view open as select id as number, status as state from orders where at > current_date;
      create materialized view frozen as select * from orders`,
    steps: [
      [read('top'), '> read customers (id)', '> read orders (customer_id,total)'],
      [read('frozen'), 'read frozen'],
      [
        update('open', 'state'),
        '> read orders (id,status,at)',
        '> update orders (status)',
        'clock: reads current_date',
      ],
      ['select * from spending where id = $1', '> read customers (id)', '> read orders (customer_id,total)'],
    ],
  },
  {
    name: 'rules and INSTEAD OF triggers write what the statement does not count',
    schema: `create view v as select id from orders;
      ${trigger('instead of insert on v', 'begin insert into audit values (new.id); return new; end')}
      create rule soft as on delete to customers do instead update customers set name = null where id = old.id`,
    steps: [
      [insert('v'), '> insert audit', 'alters on insert all', 'uncounted'],
      [
        remove('customers'),
        'read customers',
        'delete customers',
        '> read customers (id)',
        '> update customers (name)',
        'per statement: rewrites the statement',
        'uncounted',
      ],
    ],
  },
  {
    name: 'views that are defined by each other come to an end',
    schema:
      'create view a as select 1 n; create view b as select n from a; create or replace view a as select n from b',
    steps: [[insert('a')]],
  },
  {
    name: 'a foreign table is unknown',
    schema:
      'create foreign data wrapper w; create server s foreign data wrapper w; create foreign table far (n int) server s',
    steps: [[read('far'), 'read far', 'unknown: uses the foreign table far', 'uncounted']],
  },
];

const STAMP = trigger('before insert or update on orders', 'begin new.at = now(); return new; end', undefined, 'stamp');
const STAMPED = ['read orders', 'update orders (status,at)', 'alters on update at'];

const TRIGGERS: Shape[] = [
  {
    name: 'a stamp is told from other uses of the clock',
    schema: `${STAMP} ${trigger('after update on orders', 'begin insert into audit values (new.id, old.status); return new; end')}`,
    steps: [
      [insert('orders'), 'insert orders', 'alters on insert at', 'stamp at on insert'],
      [update('orders', 'status'), ...STAMPED, '> insert audit', 'stamp at on update'],
      ['insert into orders (id, at) values ($1, $2)', 'insert orders id=$1', 'alters on insert at', 'clock: calls now'],
    ],
  },
  ...['to_jsonb(new)', 'new.at', 'old::text', 'row(new.*)', '(new).at', 'n.at'].map(
    (value): Shape => ({
      name: `a stamp that another trigger reads by ${value} may go anywhere`,
      schema: `${STAMP} ${trigger('after update on orders', `declare n alias for new; begin insert into audit values (1, ${value}); return null; end`)}`,
      steps: [[update('orders', 'status'), ...STAMPED, '> insert audit', 'clock: calls now']],
    }),
  ),
  {
    name: 'a stamp that a WHEN clause reads may go anywhere',
    schema: `${STAMP} ${trigger('after update on orders', 'begin return null; end', 'for each row when (old.at <> new.at)')}`,
    steps: [[update('orders', 'status'), ...STAMPED, 'clock: calls now']],
  },
  {
    name: 'a stamp may be in a fixed time zone, but not computed',
    schema: trigger(
      'before insert or update on orders',
      `begin
      if tg_op = 'INSERT' then new.at := now() + '1 day'; else new.at := timezone('utc'::text, now()); end if; return new; end`,
    ),
    steps: [
      [insert('orders'), 'insert orders', 'alters on insert at', 'clock: calls now'],
      [update('orders', 'status'), ...STAMPED, 'stamp at on update'],
    ],
  },
  {
    name: 'the triggers that come with Postgres are known',
    schema: `create trigger a before update on orders for each row execute function moddatetime(at);
      create table docs (body text, words tsvector);
      create trigger a before insert on docs for each row execute function tsvector_update_trigger(words, 'pg_catalog.english', body);
      create trigger b before update on docs for each row execute function suppress_redundant_updates_trigger()`,
    steps: [
      [update('orders', 'status'), ...STAMPED, 'stamp at on update'],
      [insert('docs'), 'insert docs', 'alters on insert words'],
      [update('docs', 'body'), 'read docs', 'update docs (body)', 'uncounted'],
    ],
  },
  {
    name: 'only the branch for the event counts',
    schema: trigger(
      'before insert or update or delete on orders',
      `begin
      if (TG_OP = 'DELETE') then delete from audit; return old; end if;
      if new.total > 0 and tg_op in ('UPDATE') then perform pg_notify('a', 'b'); end if;
      case tg_op when 'INSERT' then insert into audit values (new.id); else new.total := 1; end case;
      if tg_when <> 'BEFORE' or not tg_level = 'ROW' then execute 'x'; end if;
      return coalesce(new, old); end`,
    ),
    steps: [
      [insert('orders'), 'insert orders', '> insert audit'],
      [
        update('orders', 'status'),
        'read orders',
        'update orders (status,total)',
        'alters on update total',
        'state: calls pg_notify',
      ],
      [remove('orders'), 'read orders', 'delete orders', '> read audit ()', '> delete audit'],
    ],
  },
  {
    name: 'a trigger that is disabled, or for other columns, does not count',
    schema: `${trigger('after update of total on orders', 'begin update customers set orders = orders + 1 where id = new.customer_id; return null; end')}
      ${trigger('after update on orders', "begin execute 'x'; end", undefined, 'off')} alter table orders disable trigger off`,
    steps: [
      [update('orders', 'status'), ...UPDATED],
      [
        update('orders', 'total'),
        'read orders',
        'update orders (total)',
        '> read customers (id,orders)',
        '> update customers (orders)',
      ],
    ],
  },
  {
    name: "a trigger's insert checks its keys, but for the one to the row that fired it",
    schema: `create table history (order_id int references orders, by int references customers, unused int references customers);
      ${trigger('after insert on orders', 'begin insert into history values (new.id); return null; end')}
      ${trigger('before insert on customers', 'begin insert into history (by) values (new.id); return new; end', undefined, 'early')}
      ${trigger('before update on orders', 'begin insert into history values (new.id, new.customer_id); return new; end', undefined, 'u')}`,
    steps: [
      [insert('orders'), 'insert orders', '> insert history'],
      [insert('customers'), 'insert customers', '> insert history', '> reference customers (id)'],
      [update('orders', 'status'), ...UPDATED, '> insert history', '> reference customers (id)'],
    ],
  },
  {
    name: 'a soft delete drops its row',
    schema: trigger(
      'before delete on orders',
      "begin update orders set status = 'gone' where id = old.id; return null; end",
    ),
    steps: [
      [remove('orders'), 'read orders', 'delete orders', '> read orders (id)', '> update orders (status)', 'uncounted'],
    ],
  },
  ...[
    'return old;',
    'new := old; return new;',
    'select * into new from (select old.*) s; return new;',
    'return case when true then new end;',
  ].map(
    (body): Shape => ({
      name: `"${body}" may change any column`,
      schema: trigger('before update on orders', `begin ${body} end`),
      steps: [[update('orders', 'status'), 'read orders', 'update orders', 'alters on update all', 'uncounted']],
    }),
  ),
  {
    name: 'every way to assign a column of NEW is seen',
    schema: `create table t (a int, b int, c int, d int[], e int, f int, g int, untouched int);
      create procedure fill(inout n int) language sql as 'select 1';
      ${trigger(
        'before insert on t',
        `declare n alias for new; x int; begin
        select 1, 2 into new.a, x; get diagnostics new.b = row_count; n.c = 1; new.d[x] := 1; call fill(new.e);
        foreach new.f in array array[1] loop end loop; for new.g in select 1 loop end loop; return new; end`,
      )}`,
    steps: [[insert('t'), 'insert t', 'alters on insert a,b,c,d,e,f,g']],
  },
  {
    name: "a statement trigger shows that rows share the step's statement, but not a function's",
    schema: `${trigger('after insert on audit', 'begin perform from added; return null; end', 'referencing new table as added for each statement')}
      ${trigger('after insert on orders', 'begin insert into audit values (1); return null; end', undefined, 'log')}`,
    steps: [
      [insert('audit'), 'insert audit', 'per statement: runs once for a statement', 'uncounted'],
      [insert('orders'), 'insert orders', '> insert audit'],
    ],
  },
  {
    name: 'what a BEFORE trigger writes for a row that then meets a conflict is not counted',
    schema: trigger('before insert on orders', 'begin insert into audit values (1); return new; end'),
    steps: [
      [
        'insert into orders values ($1) on conflict do nothing',
        'insert orders id=$1',
        'read orders',
        '> insert audit',
        'uncounted',
      ],
    ],
  },
  {
    name: 'triggers that set each other off come to an end',
    schema: `${trigger('after insert on orders', 'begin insert into audit values (1); return null; end')}
      ${trigger('after insert on audit', 'begin insert into orders values (1); return null; end', undefined, 'back')}`,
    steps: [[insert('orders'), 'insert orders', '> insert audit', '> insert orders']],
  },
  {
    name: 'only what code lacks for every row is missing',
    schema: trigger(
      'after insert or update or delete on orders',
      `begin
      if tg_op = 'INSERT' then insert into audit (nope) values (1); perform gone(); end if;
      if tg_op = 'UPDATE' then
        if new.id > 0 then delete from a; end if; begin delete from b; exception when others then end;
        if new.id > 1 then return null; end if; delete from c;
      end if;
      if tg_op = 'DELETE' then create temp table d (); delete from d; end if; return null; end`,
    ),
    steps: [
      [
        insert('orders'),
        'insert orders',
        '> insert audit',
        ...['names the column nope of audit', 'calls the function gone'].flatMap((what) => lacks(what)),
      ],
      [
        update('orders', 'status'),
        ...UPDATED,
        ...['a', 'b', 'c'].map((name) => `unknown: names the table ${name}, which does not exist`),
      ],
      [
        remove('orders'),
        'read orders',
        'delete orders',
        'state: creates the temporary table d',
        'unknown: creates the table d',
        'unknown: names the table d, which does not exist',
      ],
    ],
  },
];

function lacks(what: string): string[] {
  return [`unknown: ${what}, which does not exist`, `missing: ${what}, which does not exist`];
}

const FUNCTIONS: Shape[] = [
  {
    name: 'every overload that takes as many arguments counts, with its defaults',
    schema: `create function f(int) returns int language sql as 'select id from orders';
      create function f(text, at timestamptz default now()) returns int language sql begin atomic select 1 from audit; select f(1); end;
      create function f(int, int, int) returns int language sql as 'select id from customers'`,
    steps: [['select f($1)', '> read orders (id)', '> read audit ()', 'clock: calls now']],
  },
  {
    name: "a function's names are looked up in its own search path, which its callees inherit",
    schema: `create schema "Other"; create table "Other".orders (hidden int);
      create function callee() returns void language sql as 'select * from orders';
      create function caller() returns void set search_path = "Other", public language sql as 'select callee()';
      create view v as select id from orders;
      create function viewer() returns void set search_path = "Other" language sql as 'select from public.v';
      create function lost() returns void set search_path = '' language plpgsql as 'begin delete from orders; end'`,
    steps: [
      ['select caller()', '> read Other.orders'],
      ['select callee()', '> read orders'],
      ['select viewer()', '> read orders (id)'],
      ['select lost()', ...lacks('names the table orders'), 'uncounted'],
    ],
  },
  {
    name: 'variables of any type, loops, cursors, handlers and output parameters can be read',
    schema: `create type mood as enum ('a'); create domain recent date check (value > current_date); create table t (r recent);
      ${fn(
        'f(m mood, o orders) returns table (n int, e citext)',
        `<<top>> declare
        c cursor (k int) for select name from customers where id = k; a audit%rowtype; x constant mood := 'a'; y mood;
        r t.r%type; "é" text default 'é;';
      begin
        a.what := o.status; f.n := 1; select 'a', 'b' into y, e; open c(1); fetch c into e; close c;
        for i in 1..2 loop continue when i = 1; return next; end loop;
        begin assert n > 0; exception when others then raise exception 'no' using detail = (select what from audit); end;
        return query select 1, status::citext from orders; end`,
      )}
      ${fn('pair(out a int, out b int)', 'begin select id into a from orders; return; end')}
      create procedure one(inout a int) language plpgsql as 'begin a := 1; return; end';
      ${fn('leaks() returns refcursor', 'declare c refcursor; begin open c for select 1; return c; end')}`,
    steps: [
      [
        'select * from f($1, null)',
        '> read customers (id,name)',
        '> read audit (what)',
        '> read orders (status)',
        'clock: reads current_date',
      ],
      ['call one((pair()).a)', '> read orders (id)', 'uncounted', 'not preparable'],
      ['select leaks()', 'state: uses a cursor that outlives the call'],
    ],
  },
  {
    name: 'operators, casts, aggregates and functions written as columns are followed',
    schema: `create type money2 as (n int);
      create function plus(int, int) returns int language sql as 'select id from orders';
      create operator #+# (function = plus, leftarg = int, rightarg = int); create aggregate total(int) (sfunc = plus, stype = int);
      create function convert(int) returns money2 language sql as 'select row(order_id)::money2 from audit';
      create cast (int as money2) with function convert(int);
      create function label(customers) returns text language sql as 'select what from audit';
      create operator !!! (function = pg_try_advisory_xact_lock, rightarg = bigint)`,
    steps: [
      ['select 1 #+# 2', '> read orders (id)'],
      ['select total(1)', '> read orders (id)'],
      ['select 1::money2', '> read audit (order_id)'],
      ['select c.label from customers c', 'read customers', '> read audit (what)'],
      ['select !!! 1', 'state: calls pg_try_advisory_xact_lock'],
      ['select (1::int8).pg_advisory_lock', 'state: calls pg_advisory_lock'],
    ],
  },
  {
    name: 'extensions are known by what they are, not by the names of their functions',
    schema: `create table t (id uuid default uuid_generate_v4(), e citext check (e ~ '@'), h hstore);
      create function digest(int) returns int immutable language internal as 'int4abs'`,
    steps: [
      ["insert into t (e, h) values ($1, hstore('a', 'b') || 'c=>d')", 'insert t id=generated e=$1'],
      ['select max(e) from t where e = $1', 'read t (e) e=$1'],
      ['select digest(1)', 'unknown: is written in C', 'uncounted'],
      ['select isn_weak(true)', 'unknown: is written in C', 'uncounted'],
    ],
  },
  {
    name: 'dynamic SQL, utility statements and commits are unknown',
    schema: `${fn('dynamic() returns setof int', "begin return query execute 'select 1'; end")}
      create procedure commits() language plpgsql as 'begin commit; end';
      create function replica() returns void set session_replication_role = replica language sql as ''`,
    steps: [
      ['select dynamic()', 'unknown: runs dynamic SQL', 'uncounted'],
      ['call commits()', 'unknown: runs COMMIT', 'uncounted', 'not preparable'],
      ['truncate audit', 'unknown: runs a utility statement', 'uncounted', 'not preparable'],
      ['select replica()', 'unknown: sets session_replication_role', 'uncounted'],
      [
        'select from audit tablesample system (1)',
        'unknown: uses SQL that cannot be read (RangeTableSample)',
        'uncounted',
      ],
      [
        'selec 1',
        'unknown: has SQL that cannot be read (syntax error at or near "selec")',
        'uncounted',
        'not preparable',
      ],
      ["select query_to_xml('', true, true, '')", 'unknown: calls query_to_xml', 'uncounted'],
      ["select table_to_xml('audit', true, true, '')", 'unknown: calls table_to_xml', 'uncounted'],
      ['select from pg_locks', 'unknown: reads pg_locks of the system catalog'],
    ],
  },
  {
    name: "Postgres's own functions are harmless, or read the clock, or touch state",
    steps: [
      [
        "select random(), gen_random_uuid(), nextval('customers_id_seq'), to_char(clock_timestamp(), 'now YY'), format('%s', 1), pg_sleep(0), jsonb_build_object('a', current_user), age($1::date, $2::date), extract(year from $1), trim(both from 'a'), 'a' similar to 'b'",
      ],
      [
        "select age($1::date), localtime(1), 'now'::date",
        'clock: calls age',
        'clock: reads localtime',
        "clock: reads the time 'now'",
      ],
      ["select set_config('app.a', $1, true), lastval()", 'state: calls set_config', 'state: calls lastval'],
      [
        'select set_config($1, $2, true)',
        'state: calls set_config',
        'unknown: may change any setting, and with it what later statements do',
        'uncounted',
      ],
      [
        'select xmin from audit for update skip locked',
        'read audit ()',
        'state: reads the system column xmin',
        'state: skips locked rows',
      ],
      ['set local app.a = 1', 'state: sets app.a', 'not preparable'],
      ['notify a', 'state: runs NOTIFY', 'not preparable'],
      ['set constraints all deferred', 'state: runs SET CONSTRAINTS', 'not preparable'],
      ['do $$ begin insert into audit values (1); end $$', '> insert audit', 'uncounted', 'not preparable'],
    ],
  },
];

const STATEMENTS: Shape[] = [
  {
    name: 'a parameter pins a column only where every row must have its value',
    steps: [
      [
        'select total from orders o where o.id = $1::int and ($2 = status and total > $3)',
        'read orders (id,status,total) id=$1 status=$2',
      ],
      ['select from orders where id = $1 or id = $2', 'read orders (id)'],
      [
        'select from orders where not (id = $1) and total = $2::numeric(3) and id = $3::numeric and id <> $4',
        'read orders (id,total)',
      ],
      ['select $1::date from orders where at = $1', 'read orders (at)'],
      [
        'select from orders o left join customers c on c.id = $1 and o.id = $2',
        'read orders (id)',
        'read customers (id) id=$1',
      ],
      ['select from orders o full join customers c on c.id = $1', 'read orders (id)', 'read customers (id)'],
      ['select a from orders a, orders b where b.id = $1', 'read orders', 'read orders (id) id=$1'],
      ['select from orders o (status, id) where id = $1', 'read orders'],
      [
        'select from orders where id = $1 and exists (select from audit where order_id = $1)',
        'read orders (id) id=$1',
        '> read audit (order_id)',
      ],
      ['select 1 from orders where id = $1 union select 2', '> read orders (id)'],
      [
        'update orders o set (status, total) = ($1, 0) from customers c where o.id = $2 and c.email = $3',
        'read orders (id) id=$2',
        'update orders (status,total) id=$2',
        'read customers (id,email) email=$3',
      ],
      ['select j.* from (orders join audit on true) j where j.id = $1', 'read orders', 'read audit'],
      ['delete from orders where id = $1 returning *', 'read orders id=$1', 'delete orders id=$1'],
    ],
  },
  {
    name: 'an insert of one row says where its values come from',
    steps: [
      ['insert into customers (email, name) values ($2, lower($1))', 'insert customers id=generated email=$2'],
      ['insert into customers values (default, $1)', 'insert customers id=generated email=$1'],
      ['insert into customers select $1, $2', 'insert customers id=$1 email=$2'],
      ['insert into customers (email) values ($1), ($2)', 'insert customers'],
      ['insert into audit select id, $1 from orders where id = $2', 'insert audit', 'read orders (id) id=$2'],
      [
        'insert into customers (email, name) values ($1, $2) on conflict (email) do update set email = excluded.email, name = $2',
        'insert customers id=generated email=$1 name=$2',
        'read customers email=$1',
        'update customers (name) email=$1',
      ],
    ],
  },
  {
    name: 'a WITH query hides a table only after it, and its writes are not counted',
    steps: [
      ['with orders as (select id from orders) select from orders where id = $1', '> read orders (id)'],
      ['with recursive orders as (select 1 union select 1 from orders) select from orders'],
      ['with audit as (select 1) delete from audit', 'read audit ()', 'delete audit'],
      [
        'with n as (insert into orders values ($1, $2)) select 1',
        '> insert orders',
        '> reference customers (id)',
        'uncounted',
      ],
    ],
  },
  {
    name: "what a step's own statement lacks is missing",
    steps: [
      ['select from nowhere', ...lacks('names the table nowhere'), 'uncounted'],
      [
        'update audit set nope = 1',
        'read audit ()',
        'update audit (nope)',
        ...lacks('names the column nope of audit'),
        'uncounted',
      ],
    ],
  },
];

export const SHAPES = [...TABLES, ...TRIGGERS, ...FUNCTIONS, ...STATEMENTS];
