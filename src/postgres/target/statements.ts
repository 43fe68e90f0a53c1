import type { MatchOperator } from '../../definition/step.js';
import { quoteName, quoteTable } from '../quote.js';
import type { Column, Table } from './table.js';

// Each statement serves many rows of a batch. Its parameters are text arrays with one element for each of them, and all
// but an insert give, last, the number of the element that a result belongs to.

export interface Term {
  readonly column: Column;
  readonly operator: MatchOperator;
}

export interface Lookup {
  readonly terms: readonly Term[];
  readonly orderBy: readonly { readonly column: string; readonly descending: boolean }[];
  readonly limit: number | undefined;
  readonly lock: boolean;
  /** End each result with what `changeText` needs to reach that row again. */
  readonly identify: boolean;
  /** Give only the first row, ending with the number of all. */
  readonly count: boolean;
}

const COMPARISONS = { eq: '=', ne: '<>', lt: '<', lte: '<=', gt: '>', gte: '>=' } as const;

export function takesValue({ operator }: Pick<Term, 'operator'>): boolean {
  return operator !== 'isNull' && operator !== 'isNotNull';
}

/** Hands out the columns of the `unnest` in order. */
class Inputs {
  private count = 0;

  next(cast?: string): string {
    this.count++;
    return cast ? `u.v${this.count}::${cast}` : `u.v${this.count}`;
  }

  /** A statement with no values still takes one array, for its length. */
  from(): string {
    const numbers = Array.from({ length: Math.max(this.count, 1) }, (_, index) => index + 1);
    const arrays = numbers.map((number) => `$${number}::text[]`).join(', ');
    return `unnest(${arrays}) with ordinality as u (${numbers.map((number) => `v${number}`).join(', ')}, n)`;
  }
}

function condition({ column, operator }: Term, inputs: Inputs): string {
  const name = `t.${quoteName(column.name)}`;
  const asText = column.type.category === 'S' && !column.type.isArray ? name : `${name}::text`;

  if (operator === 'isNull') return `${name} is null`;
  if (operator === 'isNotNull') return `${name} is not null`;
  if (operator === 'like') return `${asText} like ${inputs.next()}`;
  if (operator === 'ignoreCase') return `lower(${asText}) = lower(${inputs.next()})`;
  return `${name} ${COMPARISONS[operator]} ${inputs.next(column.type.cast)}`;
}

function selected(columns: readonly Column[]): string[] {
  return columns.map(({ name }) => `t.${quoteName(name)}`);
}

/** A locked row stays where it is. Any other is known by all that it holds. */
function identity(table: Table): string[] {
  return table.mayLock ? ['t.tableoid', 't.ctid'] : ['row(t.*)::text'];
}

export function identityWidth(table: Table): number {
  return table.mayLock ? 2 : 1;
}

export function findText(table: Table, lookup: Lookup, returned: readonly Column[]): string {
  const inputs = new Inputs();
  const conditions = lookup.terms.map((term) => condition(term, inputs));
  const order = lookup.orderBy.map(({ column, descending }) => `t.${quoteName(column)}${descending ? ' desc' : ''}`);

  const rows = [
    `select ${[...selected(returned), ...(lookup.identify ? identity(table) : [])].join(', ')}`,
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
  return `select found.*, u.n from ${inputs.from()}, lateral (${found}) found`;
}

export function insertText(table: Table, set: readonly Column[], returned: readonly Column[]): string {
  const inputs = new Inputs();
  const values = set.map(({ type }) => inputs.next(type.cast)).join(', ');
  const names = set.length > 0 ? ` (${set.map(({ name }) => quoteName(name)).join(', ')})` : '';
  const returning = returned.length > 0 ? ` returning ${selected(returned).join(', ')}` : '';

  return `insert into ${quoteTable(table)} as t${names} select ${values} from ${inputs.from()}${returning}`;
}

export interface Change {
  readonly terms: readonly Term[];
  /** Reach rows that `findText` identified. */
  readonly found: boolean;
  /** Undefined deletes. */
  readonly set: readonly Column[] | undefined;
}

/** Its values are those of the terms, then the identity, then the columns to set. */
export function changeText(table: Table, change: Change, returned: readonly Column[]): string {
  const inputs = new Inputs();
  const conditions = change.terms.map((term) => condition(term, inputs));

  if (change.found) {
    const casts = table.mayLock ? ['oid', 'tid'] : [undefined];
    conditions.push(...identity(table).map((part, index) => `${part} = ${inputs.next(casts[index])}`));
  }

  const set = change.set?.map(({ name, type }) => `${quoteName(name)} = ${inputs.next(type.cast)}`);
  const start = set
    ? `update ${quoteTable(table)} t set ${set.join(', ')} from`
    : `delete from ${quoteTable(table)} t using`;
  const returning = [...selected(returned), 'u.n'].join(', ');
  return `${start} ${inputs.from()} where ${conditions.join(' and ')} returning ${returning}`;
}
