import {
  AMOUNT,
  CONTINUE,
  COUNT,
  insert,
  KEY,
  MESSAGE,
  query,
  REJECT,
  remove,
  SEEN,
  seek,
  sql,
  statementsOn,
  update,
  upsert,
} from './steps.js';

/**
 * Where a feature goes. Triggers write from `table` to `other`, which comes earlier among the tables, so they never go
 * round in a circle. `own` is a name for what the feature creates.
 */
interface Place {
  readonly table: string;
  readonly other: string;
  readonly own: string;
  pick<T>(...choices: T[]): T;
}

/** Something that a schema may have, with steps that would show it if messages met through it. */
export interface Feature {
  readonly schema?: string;
  /** Changes the schema after the first delivery, once Rowgate has made its plan. */
  readonly migration?: string;
  /** Keeps every message from running, from the same moment until Rowgate has held the type. */
  readonly misfit?: { readonly start: string; readonly end: string };
  readonly steps: object[];
  readonly checks?: object[];
  /** It has a foreign key, which the first rows must keep, and whose actions change rows in nobody's name. */
  readonly references?: boolean;
  /** It leaves state in the session, whose fate between two transactions of one message is not promised. */
  readonly outlivesTransaction?: boolean;
  /** It could tell whether the steps of one row share a transaction, which is not promised either way. */
  readonly seesCommits?: boolean;
}

/** Each of these means something else when Postgres itself reports it. */
const ODD_CODES = ['42501', '40001', '55000', '40P01', '57014', '53200', '08006', '25006', '42P01', '55P03', 'XX000'];

const TAG = `nullif(current_setting('app.tag', true), '')`;

const READ_BY_SETTINGS = `interval '-1 day 2 hours', timestamptz '2024-03-04 00:00+00', ('{null}'::text[])[1],
  length('\\n'), current_setting('xmloption')`;

const plpgsql = (signature, body) =>
  `create or replace function ${signature} language plpgsql as $$ begin ${body}; end $$;`;

function trigger(own, table, event, body, each = 'for each row') {
  return `${plpgsql(`${own}() returns trigger`, `${body}; return coalesce(new, old)`)}
    create trigger ${own} ${event} on ${table} ${each} execute function ${own}();`;
}

const stamp = (own, table, event = 'insert or update') => trigger(own, table, `before ${event}`, 'new.stamp = now()');

const appendTo = (table) => `
  insert into trail (source, operation, k, v, writer, stamp)
  values ('${table}', tg_op, coalesce(new.k, old.k), new.v, nullif(new.writer, old.writer), new.stamp)`;

const audit = (own, table) => trigger(own, table, 'after insert or update or delete', appendTo(table));

const changeOf = (table, key) => `update ${table} set v = (v * 2 + 1) % 7, writer = null where k = ${key}`;

const policy = (own, table, rule) => `
  alter table ${table} enable row level security, force row level security;
  create policy ${own}_all on ${table} using (true);
  create policy ${own} on ${table} as restrictive ${rule};`;

const foreignKey = (table, column, parent, options) =>
  `create unique index on ${parent} (k); alter table ${table} add foreign key (${column}) references ${parent} (k) ${options};`;

/** A function from a key to the value of a query, in one of the ways to write it. */
function reader({ own, pick }: Place, select: string) {
  const head = `${own}(text) returns int`;
  return pick(
    `create function ${head} language sql stable as $$ ${select} $$;`,
    `create function ${head} language sql stable begin atomic ${select}; end;`,
    plpgsql(`${head} stable`, `return (${select})`),
    `create function ${own}_inner(text) returns int language sql stable as $$ ${select} $$;
     ${plpgsql(`${head} ${pick('stable', 'volatile')}`, `return ${own}_inner($1)`)}`,
  );
}

const countIn = (table) => `select (count(*) % 7)::int from ${table} where k = $1`;

/** Writes what the lookup saw, to where it looked. */
const lookThenAdd = (lookup, table) => [lookup, insert(table, { v: SEEN })];

/** Does one of two things by what the lookup found, so that a second look would do the other as well. */
const addOrChange = (lookup, table) => [
  lookup,
  insert(table, {}, { when: { found: false } }),
  update(table, undefined, { when: { found: true } }),
];

const insertBySql = (table) => sql(`insert into ${table} (k, v, creator, writer) values (:k, :v, :m, :m)`);

const anyWrite = ({ table, pick }: Place) => pick<object>(upsert(table), update(table), insert(table));

const leavesSetting = ({ table, own }: Place, isLocal: boolean): Feature => ({
  seesCommits: true,
  schema: trigger(own, table, 'before insert', `new.tag = ${TAG}; perform set_config('app.tag', new.k, ${isLocal})`),
  steps: [insert(table)],
  outlivesTransaction: !isLocal,
});

function usesTemporaryTable({ table, own }: Place, end: string): Feature {
  const body = `create temp table if not exists work (k text) ${end}; insert into work values ($1);
    insert into ${table} (k, v, creator, writer) select $1, count(*) % 7, $2, $2 from work`;
  return {
    seesCommits: true,
    schema: plpgsql(`${own}(text, text) returns void`, body),
    steps: [sql(`select ${own}(:k, :m)`)],
    outlivesTransaction: end !== 'on commit drop',
  };
}

/** The steps see what the key's action has done, and never write its table themselves. */
const watchesCascade = ({ table, other }: Place, action: string, change: object): Feature => ({
  schema: foreignKey(table, 'k', other, action),
  steps: [seek(table), insert('trail', { v: COUNT }), change],
  references: true,
});

const readsOnInsert = (place: Place, use: string): Feature => ({
  schema: `${reader(place, countIn(place.table))} ${use}`,
  steps: [insert(place.table)],
});

const stopsUpdates = ({ table, other }: Place, start: string, end: string): Feature => ({
  misfit: { start, end },
  seesCommits: true,
  steps: [insert(other), update(table)],
});

export const FEATURES: Record<string, (place: Place) => Feature> = {
  'SQL steps': ({ table, other, pick }) => {
    const statements = statementsOn(table, other);
    return { steps: [pick(...statements.filter(({ looks }) => looks)), pick(...statements), pick(...statements)] };
  },

  'an upsert in SQL': ({ table, other, pick }) => ({
    schema: `create unique index on ${table} (k);`,
    steps: [
      sql(`insert into ${table} as t (k, v, creator, writer) values (:k, :v, :m, :m)
           on conflict (k) do update set v = (t.v * 2 + excluded.v) % 7, writer = excluded.writer`),
      ...lookThenAdd(seek(table, { match: { k: pick<object>(KEY, { field: 'y' }) } }), other),
    ],
  }),

  'a check of what steps remove': ({ table, other, own, pick }) => ({
    checks: [{ name: own, references: other }],
    steps: [
      pick<object>(
        sql(`delete from ${other} where k = :k`),
        sql(`delete from ${other} where k = :y`),
        sql(`update ${other} set k = upper(k), writer = :m where k = :k`),
        remove(other),
      ),
      insert(table),
    ],
  }),

  'checks of each kind': ({ table, other, own, pick }) => ({
    schema: `create view ${own} as select * from ${other}; ${trigger(own, table, 'after insert', `delete from ${other} where k = new.k`)}`,
    checks: [
      { name: `${own}_known`, references: pick(own, other) },
      { name: own, [pick('unique', 'notNull', 'condition')]: true },
    ],
    steps: [insert(table), upsert(other, undefined, { match: { k: { field: 'y' } } })],
  }),

  'a view that SQL reads': ({ table, other, own }) => ({
    schema: `create view ${own} as select * from ${table};`,
    // No formula reads the lookup, so only its table shows that a retry must not repeat it.
    steps: [
      query(`select k, v from ${own} where k = :k order by k, v`, { on: { zero: { ...CONTINUE, action: 'skipOne' } } }),
      insert(other),
      insert(table),
    ],
  }),

  'a view that steps write through': ({ table, own, pick }) => ({
    schema: `create view ${own} as select * from ${table};`,
    steps: addOrChange(seek(pick(own, table)), own),
  }),

  'a view over a function': (place) => ({
    schema: `${reader(place, countIn(place.table))}
      create view ${place.own} as select k, ${place.own}(k) as v from ${place.other};`,
    steps: lookThenAdd(seek(place.own), place.table),
  }),

  'a view that joins or groups': ({ table, other, own, pick }) => ({
    schema: `create view ${own} as ${pick(
      `select k, (count(*) % 7)::int as v from ${table} group by k`,
      `select a.k, (select count(*) % 7 from ${table} b where b.v = a.v)::int as v from ${other} a`,
      `select lower(k) as k, v from ${table}`,
    )};`,
    steps: lookThenAdd(seek(own), table),
  }),

  'a view or rule that writes elsewhere': ({ table, other, own, pick }) => ({
    schema: `create view ${own} as select * from ${table}; ${pick(
      trigger(own, own, 'instead of insert', changeOf(other, 'new.k')),
      trigger(own, own, 'instead of insert', `${changeOf(other, 'new.k')}; if new.v > 1 then return null; end if`),
      `create rule ${own} as on insert to ${own} do instead ${changeOf(other, 'new.k')};`,
    )}`,
    steps: [seek(other), sql(`insert into ${own} (k, v) values (:k, :v)`), insert('three', { v: SEEN })],
  }),

  'a function that reads': (place) => ({
    schema: reader(place, countIn(place.table)),
    steps: lookThenAdd(query(`select :k::text as k, ${place.own}(:k) as v`), place.table),
  }),

  'a function or procedure that writes': ({ table, other, own, pick }) => ({
    schema: `${plpgsql(`${own}(text) returns void`, changeOf(other, '$1'))}
      create procedure ${own}_call(text) language sql as $$ ${changeOf(other, '$1')} $$;`,
    steps: [
      seek(other),
      sql(pick(`select ${own}(:k)`, `call ${own}_call(:k)`)),
      sql(`select from ${own}(:k) where random() > 2`),
      insert(table, { v: SEEN }),
    ],
  }),

  'a default that reads': (place) =>
    readsOnInsert(place, `alter table ${place.table} alter tag set default ${place.own}('a');`),

  'a policy that counts rows': (place) => ({
    schema: `${reader(place, countIn(place.table))} ${policy(place.own, place.table, `for insert with check (${place.own}(k) < 2)`)}`,
    steps: [insert(place.table)],
  }),

  'a policy that keeps rows from changes': ({ table, other, own, pick }) => ({
    schema:
      policy(own, table, `for update using (k > 'c') with check (true)`) +
      policy(`${own}_d`, table, `for delete using (k > 'c')`),
    steps: [
      upsert(table, { v: AMOUNT }),
      pick(upsert(table), update(table), remove(table)),
      ...lookThenAdd(seek(table), other),
    ],
  }),

  'a policy that reads another table': ({ table, other, own }) => ({
    schema: policy(
      own,
      table,
      `for insert with check (not exists (select from ${other} o where o.k = ${table}.k and o.v > 2))`,
    ),
    steps: [insert(table), update(other)],
  }),

  'stamp and audit triggers': (place) => {
    const { table, other, own, pick } = place;
    const [stamps, audits] = [stamp(`${own}_s`, table) + stamp(`${own}_o`, other), audit(own, table)];
    return { schema: pick(stamps, audits, stamps + audits), steps: [upsert(other), anyWrite(place)] };
  },

  'steps that read an audit table': ({ table, other, own, pick }) => ({
    seesCommits: true,
    schema: audit(own, table),
    steps: [
      seek('trail', { latest: pick('at', undefined) }),
      upsert(table),
      insert(other, { v: pick<object>(SEEN, COUNT) }),
    ],
  }),

  'a history keyed by the clock': ({ table, own }) => ({
    seesCommits: true,
    schema: `create table ${own} (id int, at timestamptz default now(), primary key (id, at));
      ${trigger(own, table, 'after update', `insert into ${own} values (new.id)`)}`,
    steps: [upsert(table, { v: AMOUNT })],
  }),

  'a default of the clock': ({ table, own, pick }) => ({
    seesCommits: true,
    schema: `alter table ${table} alter at set default ${pick('now()', 'current_timestamp', `now() - interval '0 s'`)};
      ${pick('', '', stamp(own, table), stamp(own, table, 'update'))}`,
    steps: [
      seek(table, { latest: 'at' }),
      pick<object>(insert(table), insert(table), upsert(table), insertBySql(table)),
      insert('three', { v: SEEN }),
    ],
  }),

  'steps that read or write the clock': ({ table, other, own, pick }) =>
    pick(
      {
        seesCommits: true,
        schema: stamp(own, table),
        steps: [seek(table, { latest: 'stamp' }), insert(table), insert(other, { v: SEEN })],
      },
      { steps: [seek(table), sql(`update ${table} set stamp = now(), writer = :m where k = :k`)] },
    ),

  'a trigger that reads': ({ table, other, own, pick }) => ({
    schema: trigger(
      own,
      table,
      'before insert',
      `new.v = (select (max(v) + ${pick('0', `(${countIn(table).replace('$1', 'new.k')})`)}) % 7 from ${other} where k = new.k)`,
    ),
    steps: [insert(table), update(other)],
  }),

  'a trigger that writes': (place) => {
    const { table, other, own, pick } = place;
    const body = pick(
      changeOf(other, 'new.k'),
      changeOf(other, `'a'`),
      `insert into ${other} (k, v) values (new.k, 2) on conflict do nothing`,
    );
    return {
      schema: trigger(own, table, `${pick('before', 'after')} insert or update`, body),
      steps: [seek(other), anyWrite(place), insert('three', { v: SEEN })],
    };
  },

  'triggers that keep a table which no step reads': ({ table, other, own, pick }) => {
    const add = `insert into trail (source, k, v) values ('${own}', new.k, new.v)`;
    const body = pick(
      add,
      `${add} on conflict do nothing`,
      `${add} on conflict (k) where source = '${own}' do update set v = (trail.v * 2 + excluded.v) % 1000`,
      `insert into trail (k, v) select new.k, count(*) from trail where k = new.k`,
    );
    return {
      schema: `create unique index on trail (k) where source = '${own}';
        ${[table, other].map((each) => trigger(`${own}_${each}`, each, 'after insert', body)).join('')}`,
      steps: [insert(table), insert(other, { k: { field: 'y' } })],
    };
  },

  'a column that Postgres derives': ({ table, other, own, pick }) => ({
    schema: pick(
      `alter table ${table} add ${own} text generated always as (lower(k)) stored;`,
      `alter table ${table} add ${own} text; ${trigger(own, table, 'before insert or update of k', `new.${own} = lower(new.k)`)}`,
      `alter table ${table} add ${own} text default 'a';`,
    ),
    steps: [
      seek(table, { match: { [own]: KEY } }),
      insert(other, { v: COUNT }),
      pick<object>(
        insert(table),
        update(table, { k: { field: 'y' } }),
        ...statementsOn(table, other).filter(({ looks }) => !looks),
      ),
    ],
  }),

  'a trigger that drops rows': ({ table, own, pick }) => {
    const byCase = `return case when new.k < 'd' then null else new end`;
    const leave = pick(byCase, byCase, byCase, `if new.k < 'd' then return null; end if`);
    const [event, step] = pick<[string, object]>(
      ['update', update(table)],
      ['update', upsert(table)],
      ['update', update(table, { v: AMOUNT })],
      ['insert', insert(table)],
    );
    return {
      schema: trigger(own, table, `before ${event}`, `${appendTo(table)}; ${leave}`),
      steps: [step, insert('three', pick({}, {}, { v: COUNT }))],
    };
  },

  'a trigger that raises an odd code': (place) => {
    const { table, own, pick } = place;
    const code = `('{${ODD_CODES}}'::text[])[1 + coalesce(substr(new.writer, 2)::int, 0) % ${ODD_CODES.length}]`;
    const raise = `if new.v in (2, 3) then raise 'Refused' using errcode = ${code}; end if`;
    return {
      schema: trigger(own, table, `${pick('before', 'after')} insert or update`, raise),
      steps: [anyWrite(place)],
    };
  },

  'a trigger that alters the key': (place) => {
    const { table, other, own, pick } = place;
    const body = pick(
      `new.k = translate(new.k, 'ABab', 'ccde')`,
      `if new.v = 2 then new.k = 'a'; end if`,
      `select 'b', 1 into new.k, new.v`,
    );
    return {
      schema: trigger(own, table, 'before insert or update', body),
      steps: [seek(table), insert(other, { v: COUNT }), pick(anyWrite(place), insertBySql(table))],
    };
  },

  'a trigger that takes a row away from its key': ({ table, own }) => ({
    schema: trigger(own, table, 'before update', `new.k = 'moved ' || new.k`),
    steps: [seek(table), insert('trail', { v: COUNT }), update(table, { v: AMOUNT }, { match: { c: { field: 'y' } } })],
  }),

  'a trigger that alters the key which SQL inserts': ({ table, other, own }) => ({
    schema: trigger(own, table, 'before insert', `new.k = translate(new.k, 'abcde', 'bcdea')`),
    steps: [seek(table), insert(other, { v: COUNT }), insertBySql(table)],
  }),

  'a trigger for each statement': ({ table, own, pick }) => {
    const event = pick('insert', 'update');
    const count = `insert into trail (source, v) select '${table}', count(*) from changed having count(*) > 0`;
    return {
      schema: trigger(own, table, `after ${event}`, count, 'referencing new table as changed for each statement'),
      steps: [event === 'insert' ? insert(table) : update(table)],
    };
  },

  'a trigger that runs dynamic SQL': (place) => {
    const { table, other, own } = place;
    return {
      schema: trigger(
        own,
        table,
        'after insert or update',
        `execute 'upd' || '${changeOf(other, '$1').slice(3)}' using new.k`,
      ),
      steps: [seek(other), anyWrite(place), insert('three', { v: SEEN })],
    };
  },

  'a local setting': ({ table, own, pick }) => {
    const set = pick(`select set_config('app.tag', :k, true)`, `select ${own}(:k)`, `select ${own}_set()`);
    return {
      seesCommits: true,
      schema: `alter table ${table} alter tag set default ${TAG};
        ${plpgsql(`${own}(text) returns void`, `perform set_config('app.tag', $1, true)`)}
        ${plpgsql(`${own}_set() returns void`, `set local app.tag = 'set'`)}`,
      steps: [sql(set, { when: { above: 1 } }), insert(table)],
    };
  },

  'a trigger that leaves a setting in the transaction': (place) => leavesSetting(place, true),
  'a trigger that leaves a setting in the session': (place) => leavesSetting(place, false),

  'a temporary table of the transaction': (place) =>
    usesTemporaryTable(place, place.pick('on commit drop', 'on commit drop', 'on commit delete rows')),
  'a temporary table of the session': (place) => usesTemporaryTable(place, ''),

  'a foreign key': ({ table, other, pick }) => ({
    schema: foreignKey(
      table,
      'k',
      other,
      pick('', 'on delete cascade on update cascade', 'on delete set null on update set null'),
    ),
    steps: [
      pick<object>(insert(table), seek(table)),
      pick<object>(remove(other, { when: { above: 2 } }), update(other, { k: { field: 'y' } })),
      upsert(other, { v: SEEN }, { match: { k: { field: 'y' } } }),
    ],
    references: true,
  }),

  'a delete that cascades': (place) =>
    watchesCascade(place, place.pick('on delete cascade', 'on delete set null'), remove(place.other)),

  'an update that cascades': (place) =>
    watchesCascade(place, place.pick('on update cascade', 'on update set null'), update(place.other, { k: MESSAGE })),

  'a deferred foreign key': ({ table, other, own, pick }) => ({
    // A constraint's name is unique only within its table.
    schema: `${foreignKey(table, 'k', other, 'deferrable initially deferred')}
      create table ${own} (k text constraint ${table}_k_fkey check (k <> ''));`,
    steps: [
      insert(table),
      upsert(other, undefined, { when: { above: 1 } }),
      ...pick([], [remove(other, { match: { k: { field: 'y' } } })]),
    ],
    references: true,
  }),

  'a deferred trigger or unique key': ({ table, other, own, pick }) => {
    const deferred = (body) => `${plpgsql(`${own}() returns trigger`, `${body}; return null`)}
      create constraint trigger ${own} after insert on ${table} initially deferred for each row execute function ${own}();`;
    return {
      schema: pick(
        deferred(
          `if (select count(*) from ${table} where k = new.k) > 2 then raise 'Too many' using errcode = '${pick('P0001', ...ODD_CODES)}'; end if`,
        ),
        deferred(changeOf(other, 'new.k')),
        `alter table ${table} add unique (k) initially deferred;`,
      ),
      steps: [insert(table), seek(other), remove(table, { when: { above: 2 } }), insert('three', { v: SEEN })],
    };
  },

  'a reference from a table to itself': ({ table, pick }) => ({
    schema: foreignKey(table, 'tag', table, pick('', 'on delete cascade', 'on delete set null', 'initially deferred')),
    steps: [
      pick<object>(upsert(table, { tag: { field: 'y' } }), insert(table, { tag: { field: 'y' } }), upsert(table)),
      remove(table, { when: { above: 2 } }),
    ],
    references: true,
  }),

  'a trigger that a migration adds': ({ table, other, own }) => ({
    migration: trigger(own, table, 'after insert', changeOf(other, 'new.k')),
    steps: lookThenAdd(seek(other), table),
  }),

  'a function that a migration replaces': ({ table, other, own }) => ({
    schema: trigger(own, table, 'after insert', 'null'),
    migration: plpgsql(`${own}() returns trigger`, `${changeOf(other, 'new.k')}; return null`),
    steps: lookThenAdd(seek(other), table),
  }),

  'a column whose type a migration changes': ({ table, own }) => ({
    schema: `alter table ${table} add ${own} real;`,
    migration: `alter table ${table} alter ${own} type numeric(12, 2);`,
    steps: [insert(table, { [own]: { value: 1234567.89 } })],
  }),

  'a table that is published with no replica identity': (place) =>
    stopsUpdates(
      place,
      `drop publication if exists feed; create publication feed for table ${place.table}`,
      'drop publication feed',
    ),

  'a privilege that goes for a while': (place) =>
    stopsUpdates(
      place,
      `revoke update on ${place.table} from current_user`,
      `grant update on ${place.table} to current_user`,
    ),

  "a view with the name of one of Rowgate's tables": ({ table, other, pick }) => ({
    schema: `create or replace view schedules as select id, k, creator, writer, tag, stamp, at, c, n, v from ${table};`,
    steps: lookThenAdd(pick(seek('schedules'), query('select k, v from schedules where k = :k order by k, v')), other),
  }),

  'values that settings would read or print otherwise': ({ table, other, own }) => {
    const columns = {
      bytes: `bytea default '\\x00ff41'`,
      ratio: 'float8 default 0.1::float8 + 0.2',
      day: `date default '2024-03-04'`,
    };
    const added = Object.entries(columns).map(([name, type]) => `add ${own}_${name} ${type}`);
    const copies = Object.keys(columns).map((name) => [`${own}_${name}`, { seen: `${own}_${name}`, isOfSeek: true }]);
    return {
      schema: ['one', 'two', 'three'].map((each) => `alter table ${each} ${added.join(', ')};`).join(''),
      steps: [
        seek(table),
        insert(other, Object.fromEntries(copies)),
        sql(`insert into three (k, tag, creator, writer) values (:k, concat(${READ_BY_SETTINGS}), :m, :m)`),
      ],
    };
  },

  'a withdrawal that needs cover': ({ table, other }) => ({
    steps: [
      seek(table, { on: { zero: REJECT } }),
      update(table, { v: AMOUNT }, { when: { covered: true } }),
      insert(other, { tag: MESSAGE }),
    ],
  }),

  'a constraint that reads': (place) =>
    readsOnInsert(
      place,
      `alter table ${place.table} add check (creator is null or writer <> creator or ${place.own}(k) < 2) not valid;`,
    ),

  'a domain that reads': (place) => {
    const { table, own } = place;
    return readsOnInsert(
      place,
      `create domain ${own} as text check (value is null or ${own}(value) < 2); alter table ${table} add ${own} ${own};
       alter table ${table} alter ${own} set default 'a';`,
    );
  },
};

/** What leaves the elements of a loop independent of each other, so that the order in which they are done is free. */
export const UNOBTRUSIVE = ({ table, other, own, pick }: Place): Feature => ({
  schema: pick('', '', stamp(own, table), audit(own, table), audit(own, other)),
  steps: [],
});
