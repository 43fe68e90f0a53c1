import type { Database } from '../../postgres/database.js';

const OWN_RELATIONS = `
  from pg_class c join pg_namespace n on n.oid = c.relnamespace
  where n.nspname !~ '^pg_' and n.nspname <> 'information_schema'`;

/** Changes with any statement that makes, alters or drops a table, a column, a constraint, a trigger or a function. */
const STRUCTURE = `select concat_ws(' ', ${['pg_class', 'pg_attribute', 'pg_constraint', 'pg_trigger', 'pg_proc']
  .map((catalog) => `(select count(*) || '/' || max(xmin::text::int8) from ${catalog})`)
  .join(', ')}) as structure`;

const TABLES = `
  select c.oid::int8 as oid, format('%I.%I', n.nspname, c.relname) as name, (
    select string_agg(quote_ident(attname), ', ') from pg_attribute
    where attrelid = c.oid and attnum > 0 and not attisdropped and attgenerated = '') as columns
  ${OWN_RELATIONS} and c.relkind = 'r'`;

const SEQUENCES = `
  select format('select setval(%L, %s, %L)', format('%I.%I', schemaname, sequencename),
    coalesce(last_value, start_value), last_value is not null) as restore
  from pg_sequences`;

/**
 * Notes the rows and sequences of the embedded database, and gives the way back to them. That takes milliseconds where
 * a new database takes seconds. It gives false, and does nothing, once the structure has changed.
 */
export async function takeSnapshot(db: Database): Promise<() => Promise<boolean>> {
  const { rows: tables } = await db.query<{ oid: string; name: string; columns: string | null }>(TABLES);
  const { rows: sequences } = await db.query<{ restore: string }>(SEQUENCES);
  const copies = tables.flatMap((table) => (table.columns ? { ...table, copy: `pg_temp.copy_${table.oid}` } : []));

  await db.query(
    copies.map(({ name, columns, copy }) => `create table ${copy} as select ${columns} from only ${name}`).join(';'),
  );

  const script = [
    // Neither foreign keys nor the user's triggers fire for a replica.
    'set local session_replication_role = replica',
    ...tables.map(({ name }) => `delete from only ${name}`),
    ...copies.map(
      ({ name, columns, copy }) => `insert into ${name} (${columns}) overriding system value table ${copy}`,
    ),
    ...sequences.map(({ restore }) => restore),
  ].join(';');

  const structure = async () => (await db.query<{ structure: string }>(STRUCTURE)).rows[0]?.structure;
  const original = await structure();

  return async () => {
    if ((await structure()) !== original) return false;

    await db.transaction((transaction) => transaction.query(script));
    return true;
  };
}
