import type { Check, ReferencesCheck } from '../definition/check.js';
import type { Formula } from '../formula/formula.js';
import type { Queryable } from '../postgres/connection.js';
import { quoteName, quoteTable } from '../postgres/quote.js';
import { pairs } from '../postgres/target/constraint-breach.js';
import type { Column, Table } from '../postgres/target/table.js';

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
      when 'n' then ${pairs('t.%1$I is null', '')}
      else format('(%s) and not exists (select from %s %s r where %s)',
        case confmatchtype
          when 'f' then ${pairs('t.%1$I is not null', ' or ')}
          else ${pairs('t.%1$I is not null', ' and ')} end,
        (select 'only' from pg_class where oid = confrelid and relkind = 'r'),
        confrelid::regclass, ${pairs('r.%2$I = t.%1$I', ' and ')})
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
 * @param rows the relation that holds the table's rows
 */
export function conditionFor(check: Check, table: Table, rows: string, referenced?: Table): string | undefined {
  if (check.kind === 'condition') return undefined;
  if (check.kind === 'references') return referenced && missingFrom(referenced, check, table);

  const columns = check.values.map((value) => columnNamed(table, value));
  if (!columns.every((column) => column !== undefined)) return undefined;

  const names = columns.map(({ name }) => quoteName(name));
  // IS NULL would also hold for a composite value whose fields are all NULL.
  if (check.kind === 'notNull') return names.map((name) => `t.${name} is not distinct from null`).join(' or ');
  if (columns.some(({ type }) => type.name === 'json')) return undefined;

  const key = names.join(', ');
  return `(${key}) in (select ${key} from ${rows} group by ${key} having count(*) > 1)`;
}

function missingFrom(referenced: Table, { match }: ReferencesCheck, table: Table): string | undefined {
  const present: string[] = [];
  const equal: string[] = [];

  for (const { column, operator, formula } of match) {
    const own = columnNamed(table, formula);
    const other = referenced.columns.find(({ name }) => name === column);
    if (operator !== 'eq' || !own || !other || !areComparable(own, other)) return undefined;

    present.push(`t.${quoteName(own.name)} is not null`);
    equal.push(`r.${quoteName(column)} = t.${quoteName(own.name)}`);
  }
  return `${present.join(' and ')} and not exists (select from ${quoteTable(referenced)} r where ${equal.join(' and ')})`;
}

function columnNamed(table: Table, { text }: Formula): Column | undefined {
  return table.columns.find(({ name }) => name === text);
}

function areComparable({ type: a }: Column, { type: b }: Column): boolean {
  const bothAmong = (names: readonly string[]): boolean => names.includes(a.name) && names.includes(b.name);
  if (a.cast === b.cast) return true;
  return !a.isArray && !b.isArray && (bothAmong(['int2', 'int4', 'int8', 'numeric']) || bothAmong(['text', 'varchar']));
}
