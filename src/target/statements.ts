import { quoteName, quoteTable } from '../postgres/quote.js';
import { type Term, typeOfValue } from './codecs/term-value.js';
import type { Column, Table } from './table.js';
import { columnOf } from './table.js';

/**
 * A statement for `many` rows of a batch takes arrays, with an element for each row. One for a `single` row takes
 * plain values, which is quicker. All but an insert end each result with the number of the row that it belongs to.
 */
export type Form = 'many' | 'single';

export interface Lookup {
  readonly terms: readonly Term[];
  readonly orderBy: readonly { readonly column: string; readonly descending: boolean }[];
  readonly limit: number | undefined;
  readonly lock: boolean;
  /** End each result with what `changeText` needs to reach that row again. */
  readonly identify: boolean;
  /** Give only the first row, ending with the number of all. */
  readonly count: boolean;
  /** A condition that keeps it to some of the table's partitions. */
  readonly within?: string | undefined;
}

const COMPARISONS = { eq: '=', ne: '<>', lt: '<', lte: '<=', gt: '>', gte: '>=' } as const;

export function takesValue({ operator }: Pick<Term, 'operator'>): boolean {
  return operator !== 'isNull' && operator !== 'isNotNull';
}

const MONEY = 'pg_catalog.money';

/** Money is spelled by the server's locale, where a point may group thousands. So numbers go by way of `numeric`. */
function castTo(value: string, cast: string): string {
  if (cast !== MONEY && cast !== `${MONEY}[]`) return `${value}::${cast}`;

  const text = `${value}::text`;
  const numeric = `${text}::${cast.replace(MONEY, 'numeric')}`;
  const arePlain = `${text} ~ '^[{]?(("?-?[0-9]+([.][0-9]+)?"?|NULL)(,(?=["N])|[}]?$))+$'`;
  return `case when ${arePlain} then ${numeric}::${cast} else ${text}::${cast} end`;
}

/** Postgres reads these quickest from an array of their own type. Not every type has one that is written as text's is. */
const OWN_ARRAYS = /^(pg_catalog\.)?(int[248]|"numeric"|float[48]|bool|date|"timestamp"|timestamptz|uuid|oid|tid)$/;

/** Hands out a statement's values in order. */
class Inputs {
  /** Each parameter so far, as an array. */
  private readonly arrays: string[] = [];

  constructor(private readonly form: Form) {}

  get number(): string {
    return this.form === 'many' ? 'u.n' : '1';
  }

  next(cast?: string): string {
    const number = this.arrays.length + 1;
    const hasOwnArray = cast !== undefined && OWN_ARRAYS.test(cast);
    this.arrays.push(`$${number}::${hasOwnArray ? cast : 'text'}[]`);

    if (this.form === 'single') return castTo(`$${number}`, cast ?? 'text');
    return cast && !hasOwnArray ? castTo(`u.v${number}`, cast) : `u.v${number}`;
  }

  /** The clause that gives the rows, if there are many. */
  source(keyword: 'from' | 'using'): string {
    if (this.form === 'single') return '';

    const names = this.given.map((_, index) => `v${index + 1}`);
    return ` ${keyword} unnest(${this.given.join(', ')}) with ordinality as u (${names.join(', ')}, n)`;
  }

  /** As `source`, without the rows' numbers. Postgres then stores no copy of the rows before it reads them. */
  get unnumberedSource(): string {
    if (this.form === 'single') return '';
    return ` from (select ${this.given.map((array, index) => `unnest(${array}) as v${index + 1}`).join(', ')}) u`;
  }

  /** With no values it still takes one array, for its length. */
  private get given(): readonly string[] {
    return this.arrays.length > 0 ? this.arrays : ['$1::text[]'];
  }
}

function condition(term: Term, inputs: Inputs): string {
  const { column, operator } = term;
  const name = `t.${quoteName(column.name)}`;
  const asText = column.type.category === 'S' && !column.type.isArray ? name : `${name}::text`;

  if (operator === 'isNull') return `${name} is null`;
  if (operator === 'isNotNull') return `${name} is not null`;
  if (operator === 'like') return `${asText} like ${inputs.next()}`;
  if (operator === 'ignoreCase') return `lower(${asText}) = lower(${inputs.next()})`;

  const { cast } = typeOfValue(term);
  if (operator !== 'in' && operator !== 'notIn') return `${name} ${COMPARISONS[operator]} ${inputs.next(cast)}`;

  // In a subquery, the list is parsed once and not for each row of the table.
  const list = inputs.next(`${cast}[]`);
  if (operator === 'in') return `${name} = any (array(select unnest(${list})))`;
  return `${name} is not null and (select ${list} is not null) and ${name} not in (select unnest(${list}))`;
}

function selected(columns: readonly Column[]): string[] {
  return columns.map(({ name, type }) => `t.${quoteName(name)}${type.cast === MONEY ? '::numeric' : ''}`);
}

/**
 * A locked row stays where it is. Any other is known by all that it holds. Postgres picks partitions by their key, and
 * not by `tableoid`.
 */
function identity(table: Table): { readonly value: string; condition(inputs: Inputs): string }[] {
  const part = (value: string, cast?: string) => ({
    value,
    condition: (inputs: Inputs) => `${value} = ${inputs.next(cast)}`,
  });
  if (!table.mayLock) return [part('row(t.*)::text')];

  const key = table.partitionKey.map((name) => {
    const { type, notNull } = columnOf(table, name);
    const value = `t.${quoteName(name)}`;
    const orNull = (given: string) => `(${value} = ${given} or ${value} is null and ${given} is null)`;
    return notNull ? part(value, type.cast) : { value, condition: (inputs: Inputs) => orNull(inputs.next(type.cast)) };
  });
  return [part('t.tableoid', 'oid'), part('t.ctid', 'tid'), ...key];
}

export function identityWidth(table: Table): number {
  return table.mayLock ? 2 + table.partitionKey.length : 1;
}

export function findText(table: Table, lookup: Lookup, returned: readonly Column[], form: Form = 'many'): string {
  const inputs = new Inputs(form);
  const conditions = lookup.terms.map((term) => condition(term, inputs));
  if (lookup.within) conditions.push(lookup.within);

  const order = lookup.orderBy.map(({ column, descending }) => `t.${quoteName(column)}${descending ? ' desc' : ''}`);

  const rows = [
    `select ${[...selected(returned), ...(lookup.identify ? identity(table).map(({ value }) => value) : [])].join(', ')}`,
    `from ${quoteTable(table)} t`,
    conditions.length > 0 && `where ${conditions.join(' and ')}`,
    order.length > 0 && `order by ${order.join(', ')}`,
    // OFFSET keeps the subquery a lookup for each element, whatever the planner thinks of the table.
    lookup.limit === undefined ? 'offset 0' : `limit ${lookup.limit}`,
    // FOR UPDATE would deadlock with the checks of foreign keys.
    lookup.lock && table.mayLock && 'for no key update',
  ];

  const inner = rows.filter(Boolean).join(' ');
  const found = lookup.count ? `select *, count(*) over () from (${inner}) every_row limit 1` : inner;
  const from = form === 'many' ? `${inputs.source('from')}, lateral` : ' from';
  return `select found.*, ${inputs.number}${from} (${found}) found`;
}

/** The setting that holds the time at which a transaction had its locks. */
export const LOCKED_AT = 'rowgate.locked_at';

/** @param timed get the time of `LOCKED_AT`, plus as many microseconds as the first value says */
export function insertText(
  table: Table,
  set: readonly Column[],
  returned: readonly Column[],
  form: Form = 'many',
  timed: readonly Column[] = [],
): string {
  const inputs = new Inputs(form);
  const time =
    timed.length > 0 &&
    `(select current_setting('${LOCKED_AT}')::timestamptz) + ${inputs.next('int4')} * interval '1 microsecond'`;
  const values = [...timed.map(() => time), ...set.map(({ type }) => inputs.next(type.cast))].join(', ');
  const columns = [...timed, ...set];
  const names = columns.length > 0 ? ` (${columns.map(({ name }) => quoteName(name)).join(', ')})` : '';
  const returning = returned.length > 0 ? ` returning ${selected(returned).join(', ')}` : '';

  return `insert into ${quoteTable(table)} as t${names} select ${values}${inputs.unnumberedSource}${returning}`;
}

/** Gives the numbers of the rows whose values, as these columns of a row `t`, meet the condition. */
export function filterText(columns: readonly Column[], condition: string): string {
  const inputs = new Inputs('many');
  const values = columns.map(({ name, type }) => `${inputs.next(type.cast)} as ${quoteName(name)}`);
  return `select ${inputs.number}${inputs.source('from')} where (select ${condition} from (select ${values.join(', ')}) t)`;
}

export interface Change {
  readonly terms: readonly Term[];
  /** Reach rows that `findText` identified. */
  readonly found: boolean;
  /** Undefined deletes. */
  readonly set: readonly Column[] | undefined;
  readonly within?: Lookup['within'];
}

/** Its values are those of the terms, then the identity, then the columns to set. */
export function changeText(table: Table, change: Change, returned: readonly Column[], form: Form = 'many'): string {
  const inputs = new Inputs(form);
  const conditions = change.terms.map((term) => condition(term, inputs));

  if (change.found) conditions.push(...identity(table).map((part) => part.condition(inputs)));
  if (change.within) conditions.push(change.within);
  // The planner prices each row as if it visited every partition. Unless it expects only one, it scans small ones whole.
  if (change.found && table.mayLock && table.partitionKey.length > 0) {
    conditions.push(`${inputs.number} between 1 and 2147483647`);
  }

  const set = change.set?.map(({ name, type }) => `${quoteName(name)} = ${inputs.next(type.cast)}`);
  const start = set
    ? `update ${quoteTable(table)} t set ${set.join(', ')}${inputs.source('from')}`
    : `delete from ${quoteTable(table)} t${inputs.source('using')}`;
  return `${start} where ${conditions.join(' and ')} returning ${[...selected(returned), inputs.number].join(', ')}`;
}
