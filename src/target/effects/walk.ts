import type { CatalogCache, Resolver } from './catalog-cache.js';
import type { Relation } from './catalog-rows.js';
import type { ClockUse, Effects, Finding, Path, TableAccess } from './effects.js';
import type { Firing } from './plpgsql.js';

export type ColumnNames = readonly string[] | 'all';

/** Where the walk stands. */
export interface Context {
  readonly path: Path;
  /** The role and search path that code runs with here. */
  readonly resolver: Resolver;
  /** The text is Postgres's print of stored code, whose names are as the analysing session would write them. */
  readonly isPrinted: boolean;
  /** It runs whenever the step does, and nothing catches its errors. */
  readonly certain: boolean;
  /** It runs only for a row that the step's own statement counts. */
  readonly counted: boolean;
  /** It is part of the step's own statement, and not of one that a function runs. */
  readonly inOwnStatement: boolean;
  /** The row that an expression or a trigger function is given. */
  readonly row?: {
    readonly relation: Relation;
    /** The names of NEW and OLD. Without any, bare columns are the row's. */
    readonly names?: ReadonlyMap<string, 'new' | 'old'>;
    readonly firing?: Firing;
    readonly transitionTables?: readonly string[];
  };
  /** What a use of the clock here amounts to, if not `other`. */
  readonly clock?: Pick<ClockUse, 'kind' | 'column' | 'on'>;
}

export function descend(context: Context, place: string, changes: Partial<Context> = {}): Context {
  return { ...context, clock: undefined, path: [...context.path, place], ...changes };
}

export function union(...lists: readonly ColumnNames[]): ColumnNames {
  return lists.includes('all') ? 'all' : [...new Set(lists.flat())];
}

export function overlaps(columns: ColumnNames, others: readonly (string | null)[]): boolean {
  return others.some((column) => columns === 'all' || column === null || columns.includes(column));
}

/** What has been found of one step's effects so far. */
export class Walk {
  readonly altered: Record<'insert' | 'update', ColumnNames> = { insert: [], update: [] };
  writesUncounted = false;
  hasOtherWrites = false;
  defers: Effects['defers'] = 'nothing';
  runsUserSql = false;
  isPreparable = true;
  /** The types that values may have, and those that something is cast to. */
  readonly types = { met: new Set<number>(), named: new Set<number>() };

  private readonly accesses: TableAccess[] = [];
  private readonly clock: ClockUse[] = [];
  private readonly findings: Record<'unknown' | 'state' | 'perStatement' | 'missing', Finding[]> = {
    unknown: [],
    state: [],
    perStatement: [],
    missing: [],
  };
  private readonly rowReads = new Map<number, ColumnNames>();
  private readonly visited = new Set<string>();

  /** @param mayHaveCreated code that cannot be read has run, so what the catalog lacks may be there by now */
  constructor(
    readonly catalog: CatalogCache,
    public mayHaveCreated: boolean,
  ) {}

  /** False if the walk has been here before. */
  isFirst(...key: unknown[]): boolean {
    const size = this.visited.size;
    return this.visited.add(JSON.stringify(key)).size > size;
  }

  /** False if the walk has been here before in a context that gives the same effects. */
  enters({ resolver, certain, counted, inOwnStatement }: Context, ...key: unknown[]): boolean {
    return this.isFirst(resolver, certain, counted, inOwnStatement, ...key);
  }

  note(list: 'state' | 'perStatement' | 'missing' | 'unknown', what: string, { path }: Context): void {
    if (this.isFirst(list, what, path)) this.findings[list].push({ what, path });
  }

  unknown(what: string, context: Context): void {
    this.note('unknown', what, context);
    this.mayHaveCreated = true;
    this.writesUncounted ||= !context.counted;
  }

  missing(what: string, context: Context): void {
    if (context.certain && !context.isPrinted && !this.mayHaveCreated) this.note('missing', what, context);
  }

  unresolved(what: string, context: Context): void {
    this.missing(what, context);
    this.note('unknown', what, context);
    this.writesUncounted ||= !context.counted;
  }

  readsClock(what: string, { path, clock }: Context): void {
    if (this.isFirst('clock', what, path, clock)) this.clock.push({ what, path, kind: 'other', ...clock });
  }

  /** Notes that code looks at columns of a row that is being written. */
  readsRow(relation: Relation, columns: ColumnNames): void {
    for (const { oid } of relation.roots) this.rowReads.set(oid, union(this.rowReads.get(oid) ?? [], columns));
  }

  access(relation: Relation, access: Omit<TableAccess, 'table' | 'name'>): void {
    for (const { oid, name } of relation.roots) {
      const isNew = access.path.length === 0 || this.isFirst('access', oid, access);
      if (isNew) this.accesses.push({ table: oid, name, ...access });
    }
  }

  defer(what: 'constraints' | 'triggers'): void {
    if (this.defers !== 'triggers') this.defers = what;
  }

  /** @param own the table of a table step */
  effects(own: Relation | null | undefined): Effects {
    const roots = own?.roots.map((root) => root.oid) ?? [];
    const reads = this.accesses.filter(
      ({ table, kind, path }) => roots.includes(table) && kind === 'read' && path.length > 0,
    );
    const seen = union(...roots.map((root) => this.rowReads.get(root) ?? []), ...reads.map((read) => read.columns));

    // A stamp that other code looks at may go anywhere.
    const clock = this.clock.map((use): ClockUse => {
      const spreads = use.kind === 'stamp' && overlaps(seen, [use.column ?? null]);
      return spreads ? { what: use.what, path: use.path, kind: 'other' } : use;
    });

    const { accesses, findings, altered, writesUncounted, hasOtherWrites, defers, runsUserSql, isPreparable } = this;
    return {
      accesses,
      ...findings,
      clock,
      altered,
      writesUncounted,
      hasOtherWrites,
      defers,
      runsUserSql,
      isPreparable,
    };
  }
}
