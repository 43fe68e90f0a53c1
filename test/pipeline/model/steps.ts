// Steps as plain data, and short ways to write them. `scenario.ts` names them and ties their values to other steps.

/** The element within a `forEach`, else the field `x`. */
export const KEY = { key: true };
export const AMOUNT = { field: 'v' };
export const MESSAGE = { field: 'm' };
/** The column `v` of the row that the last step to give one gave. */
export const SEEN = { seen: 'v' };
/** The row count of the step before. */
export const COUNT = { count: true };
/** One more than the target's `v`. */
export const BUMP = { bump: true };

export const CONTINUE = { action: 'continue', log: false, transaction: 'none' };
export const REJECT = { action: 'nextRow', log: true, transaction: 'rollback' };
export const USUAL_RULES = { failure: REJECT, zero: CONTINUE, one: CONTINUE, many: CONTINUE };

const byKey = (kind, table, rest) => ({ kind, table, match: { k: KEY }, ...rest });

export const seek = (table, rest = {}) => byKey('seek', table, rest);
export const insert = (table, set = {}, rest = {}) => ({
  kind: 'insert',
  table,
  set: { k: KEY, v: AMOUNT, ...set },
  ...rest,
});
export const update = (table, set: object = { v: BUMP }, rest = {}) =>
  byKey('update', table, { set, multiple: true, ...rest });
export const upsert = (table, set: object = { v: BUMP }, rest = {}) =>
  byKey('upsert', table, { set, multiple: true, ...rest });
export const remove = (table, rest = {}) => byKey('delete', table, { multiple: true, ...rest });

/** `:k`, `:y`, `:v` and `:m` are the key, a second key, the amount and the message's id. */
export function sql(text, { params = {}, ...rest }: any = {}) {
  const known = { k: KEY, y: { field: 'y' }, v: AMOUNT, m: MESSAGE, ...params };
  const used = Object.entries(known).filter(([name]) => parametersOf(text).includes(name));
  return { kind: 'sql', text, params: Object.fromEntries(used), ...rest };
}

/** A statement that writes nothing, and gives the columns `k` and `v`. */
export const query = (text, rest = {}) => sql(text, { looks: true, ...rest });

export const PARAMETER = /(?<!:):([a-z])\b/g;
const parametersOf = (text) => [...text.matchAll(PARAMETER)].map(([, name]) => name);

export const isLookup = (step) => step.kind === 'seek' || step.looks === true;

/** Statements of the kinds that people write in `sql` steps. */
export function statementsOn(table, other) {
  const into = `insert into ${table} (k, v, creator, writer)`;
  const bump = 'v = (coalesce(v, 0) + 1) % 7, writer = :m';

  return [
    query(`select k, v from ${table} where k = :k order by k, v`),
    query(`select k, v from ${table} where k = :k order by k, v for update`),
    query(`select k, v from ${table} where k = :k or k = :y order by k, v`),
    query(`select k, v from ${table} where k > :k order by k, v limit 1`),
    query(`select k, v from ${table} where lower(k) = lower(:k) order by k, v`),
    query(`select k, v from ${table} where c = :k order by k, v`),
    query(`select k, v from ${table} where k = :k::char(1) order by k, v`),
    query(`select min(k) as k, (count(*) % 7)::int as v from ${table}`),
    query(`select a.k, b.v from ${table} a join ${other} b on b.v = a.v where a.k = :k order by 1, 2`),
    query(`select k, (select max(v) from ${table} b where b.k = :y) as v from ${table} where k = :k order by 1, 2`),
    sql(`${into} values (:k, :v, :m, :m)`),
    sql(`${into} values (:k, :v, :m, :m)`, { params: { v: SEEN } }),
    sql(`${into} values (:k, :v, :m, :m), (:y, 1, :m, :m)`),
    sql(`insert into ${table} (c, v, creator, writer) values (:k, :v, :m, :m)`),
    sql(`${into} values (upper(:k), :v, :m, :m) on conflict do nothing`),
    sql(`${into} values (:k, :v, :m, :m) on conflict do nothing`),
    sql(`${into} select :k::text, :v::int, :m::text, :m where not exists (select from ${table} where k = :k)`),
    sql(`${into} select :k::text, count(*) % 7, :m::text, :m from ${other} where k = :k`),
    sql(`update ${table} set ${bump} where k = :k`),
    sql(`update ${table} set v = :v, writer = :m where k = :k`, { params: { v: SEEN } }),
    sql(`update ${table} set k = :y, writer = :m where k = :k`),
    sql(`update ${table} set ${bump} where v = :v`),
    sql(`update ${table} set ${bump} where k = :k and exists (select from ${other} where k = :y)`),
    sql(`delete from ${table} where k = :k`),
    sql(
      `with gone as (delete from ${other} where k = :k returning v) ${into} select :y::text, v, :m::text, :m from gone`,
    ),
    sql(`with changed as (update ${table} set ${bump} where k = :k returning v) select from changed where v > 3`),
  ];
}
