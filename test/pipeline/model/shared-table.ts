import fc from 'fast-check';
import type { Action } from './serial-order.js';

// Generates types that share one table, and messages for them. A row's key is in two columns, `k` and `alias`.

export const WORKERS = 3;

const INDEXES = {
  none: '',
  plain: 'create index on cells (k); create index on cells (alias);',
  unique: `create unique index on cells (k, kind) where kind = 'log';`,
};

const STAMP = `
  create or replace function stamp() returns trigger language plpgsql as $$ begin new.at = now(); return new; end $$;
  create trigger stamp before insert or update on cells for each row execute function stamp();`;

/** It gives each message a transaction of its own. */
const LEAVE_SETTING = `perform set_config('app.ended', 'yes', true);`;

export function schemaOf({ index, isSlow, pausesAfterReads, isStamped, isSingle, ignoresCase, keys, present }) {
  const key = ignoresCase ? 'citext' : 'text';
  return `
    drop table if exists cells, names, seen, endings;
    create or replace function pause() returns boolean language plpgsql
      as $$ begin perform pg_sleep(0.001); return true; end $$;
    create table cells (
      id serial primary key, k ${key}, alias ${key}, kind text, at timestamptz, log text ${isSlow ? 'check (pause())' : ''});
    create table names as select ('k' || n)::${key} as k from generate_series(0, ${keys}) n;
    create table seen (message text, k text, ids text ${pausesAfterReads ? 'check (pause() and pause() and pause())' : ''});
    create table endings (fails boolean);
    create or replace function refuse() returns trigger language plpgsql
      as $$ begin ${isSingle ? LEAVE_SETTING : ''} if new.fails then raise 'Refused'; end if; return new; end $$;
    create trigger refuse before insert on endings for each row execute function refuse();
    ${INDEXES[index]}
    ${isStamped ? STAMP : ''}
    insert into cells (k, alias, kind, log)
      select 'k' || n, 'alias of k' || n, 'log', '' from generate_series(0, ${Math.floor(keys * present)} - 1) n;`;
}

/** By its `route`, an operation takes its key from a lookup, or updates the row that it has found by its id. */
function stepsOf({ action, column, route }, field: string) {
  const naming = route === 'lookup' ? [{ name: `${field}Name`, seek: 'names', match: { k: field } }] : [];
  const key = route === 'lookup' ? `$${field}Name.k` : field;
  const keyOf = { k: key, alias: `'alias of ' & ${key}` };
  const match = (kind: string) => ({ [column]: keyOf[column], kind: `'${kind}'` });
  const row = (kind: string) => ({ ...keyOf, kind: `'${kind}'`, log: 'm' });

  const find = `${field}Find`;
  const goOn = { zero: { then: 'continue' }, many: { then: 'continue' } };
  const seek = (kind: string) => ({ name: find, seek: 'cells', match: match(kind), on: goOn });
  const note = (ids: string) => ({ name: `${field}Note`, insert: 'seen', set: { message: 'm', k: field, ids } });
  const write = { name: `${field}Write`, match: match('log') };
  const update = { ...write, update: 'cells', ...(route === 'id' && { match: { id: `$${find}.id` } }) };
  const other = column === 'k' ? 'alias' : 'k';

  const steps: Record<Action, object[]> = {
    append: [
      seek('log'),
      { ...update, when: `ROWCOUNT($${find}) > 0`, set: { log: `$${find}.log & ' ' & m` } },
      { name: `${field}Add`, when: `ROWCOUNT($${find}) = 0`, insert: 'cells', set: row('log') },
    ],
    upsert: [
      {
        ...write,
        upsert: 'cells',
        set: { log: `COALESCE($target.log, '') & ' ' & m` },
        setOnInsert: { [other]: keyOf[other] },
      },
    ],
    readLog: [seek('log'), note(`$${find}.log`)],
    mark: [{ name: `${field}Mark`, insert: 'cells', set: row('mark') }],
    readMarks: [seek('mark'), { name: `${field}Each`, forEach: `$${find}`, as: 'found', steps: [note('found.log')] }],
  };
  return [...naming, ...steps[action]];
}

/** The first operation is on the key `x`, and a second on `y`. */
export function definitionOf({ operations, isOrdered }, name: string) {
  return JSON.stringify({
    type: name,
    key: isOrdered ? 'x' : undefined,
    source: { fields: { m: 'text', x: 'text', y: 'text', fails: 'boolean' } },
    steps: [
      ...operations.flatMap((operation, index) => stepsOf(operation, 'xy'[index])),
      { name: 'end', insert: 'endings', set: { fails: 'fails' } },
    ],
  });
}

export interface Mix {
  /** For each type, the actions to choose its operations from. */
  readonly types: Action[][];
  readonly columns: string[];
  /** Few keys and small batches, so that writers often commit between the statements of a reader. */
  readonly isCrowded?: boolean;
  /** Enough slow messages that a worker runs batches side by side, and enough keys that some lock their tables. */
  readonly isBacklog?: boolean;
  /** The application inserts the rows that it misses, so that a unique index must decide between it and a message. */
  readonly isRaced?: boolean;
}

const oneIn = (count: number) => fc.nat(count - 1).map((number) => number === 0);

export function scenarios({ types, columns, isCrowded, isBacklog, isRaced }: Mix) {
  function typeOf(actions: Action[]) {
    const operation = fc.record({
      action: fc.constantFrom(...actions),
      column: fc.constantFrom(...columns),
      route: fc.oneof({ arbitrary: fc.constant('direct'), weight: 8 }, fc.constant('id'), fc.constant('lookup')),
    });
    const operations = fc.oneof(fc.tuple(operation), { arbitrary: fc.tuple(operation, operation), weight: 3 });
    const direct = operation.map((each) => ({ ...each, route: 'direct' }));
    return fc.record({
      operations: isCrowded ? fc.tuple(direct, direct) : isRaced ? fc.tuple(direct) : operations,
      isOrdered: oneIn(3),
    });
  }

  const message = fc.record({
    type: fc.nat(types.length - 1),
    worker: fc.nat(WORKERS - 1),
    /** The next worker gets it too, as after a lost connection. */
    isRepeated: oneIn(20),
    /** Its last step fails, which undoes the others. */
    fails: oneIn(25),
    isUpperCase: fc.boolean(),
    x: fc.nat(999),
    y: fc.nat(999),
  });

  return fc.record({
    types: fc.tuple(...types.map(typeOf)),
    index: fc.constantFrom(...Object.keys(INDEXES)),
    isSlow: oneIn(3),
    pausesAfterReads: fc.constant(false),
    isStamped: oneIn(4),
    isSingle: isBacklog ? fc.constant(false) : oneIn(4),
    /** The workers go ahead of their claims, as in a long backlog. */
    expectsNewIds: fc.boolean(),
    ignoresCase: oneIn(3),
    keys: fc.constantFrom(3, 12, 60),
    /** The share of the keys that have a row at the start. */
    present: fc.constantFrom(0, 0.5, 1),
    deliverySize: fc.constantFrom(2, 8, 50),
    messages: fc.array(message, { minLength: 90, maxLength: 90 }),
    transactions: fc.array(fc.tuple(fc.nat(999), fc.nat(999)), { minLength: 20, maxLength: 20 }),
    ...(isCrowded && {
      keys: fc.constantFrom(2, 3, 5),
      deliverySize: fc.constantFrom(1, 3),
      pausesAfterReads: fc.constant(true),
    }),
    ...(isRaced && {
      isRaced: fc.constant(true),
      index: fc.constant('unique'),
      keys: fc.constant(40),
      present: fc.constant(0),
      deliverySize: fc.constantFrom(1, 8),
    }),
    ...(isBacklog && {
      isSlow: fc.constant(true),
      keys: fc.constantFrom(150, 1000),
      deliverySize: fc.constantFrom(100, 300),
      messages: fc.array(message, { minLength: 900, maxLength: 900 }),
    }),
  });
}
