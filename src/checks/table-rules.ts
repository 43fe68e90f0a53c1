import type { Check, ReferencesCheck } from '../definition/check.js';
import type { Formula } from '../formula/formula.js';
import type { Connection, Queryable } from '../postgres/connection.js';
import { isPostgresError } from '../postgres/error-class.js';
import { quoteName, quoteTable } from '../postgres/quote.js';
import { tryStatements } from '../postgres/try-statements.js';
import type { Column, Table } from '../target/table.js';
import { COLLATE, eachKeyColumn, keysMatch } from '../target/violation-test.js';

/** A constraint that was added as NOT VALID, so that older rows may break it. */
export interface Constraint {
  readonly name: string;
  readonly kind: 'condition' | 'references' | 'notNull';
  readonly definition: string;
  /** Holds for a row `t` that breaks it. */
  readonly isBroken: string;
}

/**
 * MATCH FULL lets a key pass only if all of it is NULL. A foreign key takes in the partitions of both its tables, but
 * not the tables that inherit from them. A check constraint may name its table, so it gets a query of its own.
 */
const UNVALIDATED = `
  select conname as name, regexp_replace(pg_get_constraintdef(k.oid), ' NOT VALID$', '') as definition,
    case contype when 'c' then 'condition' when 'f' then 'references' else 'notNull' end as kind,
    case contype
      when 'c' then format('(t.tableoid, t.ctid) in (select tableoid, ctid from %s where not (%s))',
        conrelid::regclass, pg_get_expr(conbin, conrelid))
      when 'n' then ${eachKeyColumn('t.%1$I is null', '')}
      else format('(%s) and not exists (select from %s %s r where %s)',
        case confmatchtype
          when 'f' then ${eachKeyColumn('t.%1$I is not null', ' or ')}
          else ${eachKeyColumn('t.%1$I is not null', ' and ')} end,
        (select 'only' from pg_class where oid = confrelid and relkind = 'r'),
        confrelid::regclass, ${keysMatch('t', 'r')})
    end || case when connoinherit and (select relkind = 'r' from pg_class where oid = conrelid)
      then format(' and t.tableoid = %s', conrelid) else '' end as "isBroken"
  from pg_constraint k
  where conrelid = $1 and not convalidated and contype in ('c', 'f', 'n') and conparentid = 0 order by conname`;

export async function readUnvalidated(db: Queryable, table: Table): Promise<Constraint[]> {
  return (await db.query<Constraint>(UNVALIDATED, [table.oid])).rows;
}

/**
 * A condition that holds for a row `t` that breaks the check. Undefined unless the check names only plain columns:
 * formulas mean the same everywhere because only Rowgate evaluates them.
 *
 * @param rows stands after FROM, and names each of the table's rows `t`
 */
export async function conditionFor(
  connection: Connection,
  check: Check,
  table: Table,
  rows: string,
  referenced?: Table,
): Promise<string | undefined> {
  if (check.kind === 'condition') return undefined;
  if (check.kind === 'references') return referenced && missingFrom(connection, referenced, check, table);

  const columns = check.values.map((value) => columnNamed(table, value));
  if (!columns.every((column) => column !== undefined)) return undefined;

  const names = columns.map(({ name }) => `t.${quoteName(name)}`);
  // IS NULL would also hold for a composite value whose fields are all NULL.
  if (check.kind === 'notNull') return names.map((name) => `${name} is not distinct from null`).join(' or ');

  const key = names.join(', ');
  const shared = `select ${key} from ${rows} group by ${key} having count(*) > 1`;
  const canGroup = await tryStatements(connection, () => connection.query(`explain ${shared}`), lacksEquality);
  return canGroup && `(${key}) in (${shared})`;
}

/** As `json`, `xml` and `point` do, and whatever is made of them. */
function lacksEquality(error: unknown): boolean {
  return isPostgresError(error) && error.code === '42883';
}

async function missingFrom(
  db: Queryable,
  referenced: Table,
  { match }: ReferencesCheck,
  table: Table,
): Promise<string | undefined> {
  const present: string[] = [];
  const equal: string[] = [];

  for (const { column, operator, formula } of match) {
    const own = columnNamed(table, formula);
    const other = referenced.columns.find(({ name }) => name === column);
    if (operator !== 'eq' || !own || !other || !areComparable(own, other)) return undefined;

    present.push(`t.${quoteName(own.name)} is not null`);
    equal.push(`r.${quoteName(column)} = t.${quoteName(own.name)}${await collateClause(db, referenced, column)}`);
  }
  return `${present.join(' and ')} and not exists (select from ${quoteTable(referenced)} r where ${equal.join(' and ')})`;
}

async function collateClause(db: Queryable, table: Table, column: string): Promise<string> {
  const { rows } = await db.query<{ clause: string }>(
    `select ${COLLATE} as clause from pg_attribute other where attrelid = $1 and attname = $2`,
    [table.oid, column],
  );
  return rows[0]?.clause ?? '';
}

function columnNamed(table: Table, { text }: Formula): Column | undefined {
  return table.columns.find(({ name }) => name === text);
}

function areComparable({ type: a }: Column, { type: b }: Column): boolean {
  const bothAmong = (names: readonly string[]): boolean => names.includes(a.name) && names.includes(b.name);
  if (a.cast === b.cast) return true;
  return !a.isArray && !b.isArray && (bothAmong(['int2', 'int4', 'int8', 'numeric']) || bothAmong(['text', 'varchar']));
}
