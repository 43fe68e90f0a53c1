import type { InsertStmt, MergeStmt, Node, RangeVar, SelectStmt, TypeName, WithClause } from 'libpg-query';
import {
  as,
  childrenOf,
  each,
  type Name,
  qualifiedName,
  soleExpression,
  stringOf,
  words,
} from '../../postgres/sql-syntax.js';
import type { WriteKind } from '../table.js';
import { isClockLiteral, RESOLVING_SETTINGS, TRANSACTION_COLUMNS } from './builtins.js';
import type { Path } from './effects.js';

/** A relation that a statement reads or writes. */
export interface RelationUse {
  readonly range: RangeVar;
  readonly kind: 'read' | WriteKind;
  /** The subqueries and WITH queries around it. */
  readonly within: Path;
  /** Conditions that hold for every row of it that matters. */
  readonly conditions: readonly Node[];
  /** The columns that an insert or update names. An insert that names none fills the first ones. */
  readonly targets?: readonly Target[];
  /** The rows of an insert, where the statement spells them out. */
  readonly rows?: readonly (readonly Node[])[];
  readonly onConflict?: { readonly columns: readonly string[]; readonly sets: readonly Target[] | undefined };
}

export interface Target {
  readonly column: string;
  /** Only a field or an element of the column is set. */
  readonly isPartial: boolean;
  readonly value: Node | undefined;
}

export interface Call {
  readonly name: Name;
  readonly args: readonly Node[];
  /** It runs whenever the statement does. */
  readonly always: boolean;
}

/** All that the text of one statement refers to, before any name is looked up. */
export class Outline {
  readonly relations: RelationUse[] = [];
  readonly calls: Call[] = [];
  readonly operators: Name[] = [];
  readonly types: TypeName[] = [];
  /** The dotted names of columns, variables and whole rows. */
  readonly references: string[][] = [];
  /** The `b` of `(a).b`. */
  readonly fields: string[] = [];
  readonly parameterCasts: { readonly number: number; readonly type: TypeName }[] = [];
  readonly clock: string[] = [];
  readonly state: string[] = [];
  notifies = false;
  readonly unknown: string[] = [];
  /** It may look at columns that it does not name. */
  readsUnnamed = false;
  locksRows = false;

  private readonly alwaysRun: unknown;

  constructor(readonly statement: Node) {
    const from = as('SelectStmt', statement)?.fromClause;
    const fromFunction = from?.length === 1 ? as('RangeFunction', from[0])?.functions?.[0] : undefined;
    const call = soleExpression(statement) ?? as('List', fromFunction)?.items?.[0];
    this.alwaysRun = as('CallStmt', statement)?.funccall ?? as('FuncCall', call);

    if (!this.utility(statement)) this.visit(statement, { within: [], queries: [], conditions: [] });
  }

  private utility(node: Node): boolean {
    if ('VariableSetStmt' in node) {
      this.setting(node.VariableSetStmt.name);
      this.state.push(`sets ${node.VariableSetStmt.name ?? 'every setting'}`);
    } else if ('ConstraintsSetStmt' in node) this.state.push('runs SET CONSTRAINTS');
    else if ('NotifyStmt' in node) {
      this.notifies = true;
      this.state.push('runs NOTIFY');
    } else if ('LockStmt' in node) this.state.push('locks a table');
    else {
      const into = as('CreateTableAsStmt', node)?.into ?? as('SelectStmt', node)?.intoClause;
      const created = as('CreateStmt', node)?.relation ?? into?.rel;
      if (!created) return false;
      if (created.relpersistence === 't') this.state.push(`creates the temporary table ${created.relname}`);
      this.unknown.push(`creates the table ${created.relname}`);
    }
    return true;
  }

  private setting(name: string | undefined): void {
    if (name === undefined || RESOLVING_SETTINGS.has(name.toLowerCase())) {
      this.unknown.push(`may change ${name ?? 'any setting'}, and with it what later statements do`);
    }
  }

  private visit(node: Node, outer: Scope): void {
    const [kind, fields] = (Object.entries(node)[0] ?? []) as [string?, { withClause?: WithClause }?];
    const scope = fields?.withClause ? this.withQueries(fields.withClause, outer) : outer;
    const handled = ['withClause', ...this.note(node, scope)];

    const children = childrenOf(node, handled);
    if (!children) {
      this.unknown.push(kind?.endsWith('Stmt') ? 'runs a utility statement' : `uses SQL that cannot be read (${kind})`);
      return;
    }

    const isNested = 'SubLink' in node || 'RangeSubselect' in node || 'JsonArrayQueryConstructor' in node;
    const inner = isNested || as('SelectStmt', node)?.larg ? nested(scope, 'a subquery') : scope;
    for (const child of children) this.visit(child, { ...inner, conditions: conditionsOn(child, node, inner) });
  }

  private withQueries({ ctes, recursive }: WithClause, outer: Scope): Scope {
    const queries = each('CommonTableExpr', ctes);
    const names = queries.map((query) => query.ctename ?? '');

    for (const [index, query] of queries.entries()) {
      const visible = [...outer.queries, ...(recursive ? names : names.slice(0, index))];
      this.visit({ CommonTableExpr: query }, nested({ ...outer, queries: visible }, `the WITH query ${query.ctename}`));
    }
    return { ...outer, queries: [...outer.queries, ...names] };
  }

  /** Notes what the node itself refers to, and returns the fields that need no visit. */
  private note(node: Node, scope: Scope): string[] {
    const { within } = scope;

    if ('InsertStmt' in node) this.insert(node.InsertStmt, within);
    else if ('MergeStmt' in node) this.merge(node.MergeStmt, within);
    else if ('UpdateStmt' in node) {
      const { relation: range = {}, whereClause, targetList } = node.UpdateStmt;
      const targets = targetsOf(targetList);
      this.relations.push({ range, kind: 'update', within, conditions: conjuncts(whereClause), targets });
    } else if ('DeleteStmt' in node) {
      const { relation: range = {}, whereClause } = node.DeleteStmt;
      this.relations.push({ range, kind: 'delete', within, conditions: conjuncts(whereClause) });
    } else if ('RangeVar' in node) {
      const range = node.RangeVar;
      const isQuery = range.schemaname === undefined && scope.queries.includes(range.relname ?? '');
      if (!isQuery) this.relations.push({ range, kind: 'read', within, conditions: scope.conditions });
    } else if ('LockingClause' in node) {
      this.locksRows = true;
      // Which rows are skipped depends on the locks that the transaction holds already.
      if (node.LockingClause.waitPolicy === 'LockWaitSkip') this.state.push('skips locked rows');
    } else this.expression(node);

    return ['relation', 'lockedRels'];
  }

  private expression(node: Node): void {
    if ('FuncCall' in node) {
      const { funcname, args = [], agg_within_group, agg_order = [] } = node.FuncCall;
      const name = qualifiedName(funcname);
      const always = node.FuncCall === this.alwaysRun;
      this.calls.push({ name, args: agg_within_group ? [...args, ...agg_order] : args, always });
      if (name.name === 'set_config') this.setting(stringOf(args[0]));
    } else if ('ColumnRef' in node) {
      const parts = words(node.ColumnRef.fields);
      this.references.push(parts);
      if (TRANSACTION_COLUMNS.has(parts.at(-1) ?? '')) this.state.push(`reads the system column ${parts.at(-1)}`);
    } else if ('A_Expr' in node) {
      const isBetween = node.A_Expr.kind?.includes('BETWEEN');
      this.operators.push(...(isBetween ? ['<', '<=', '>', '>='].map(unqualified) : [qualifiedName(node.A_Expr.name)]));
    } else if ('SubLink' in node && node.SubLink.testexpr) {
      this.operators.push(node.SubLink.operName ? qualifiedName(node.SubLink.operName) : unqualified('='));
    } else if ('SortBy' in node && node.SortBy.useOp) this.operators.push(qualifiedName(node.SortBy.useOp));
    else if ('CaseExpr' in node && node.CaseExpr.arg) this.operators.push(unqualified('='));
    else if ('JoinExpr' in node && (node.JoinExpr.isNatural || node.JoinExpr.usingClause)) {
      this.operators.push(unqualified('='));
      this.readsUnnamed = true;
    } else if (as('Alias', node)?.colnames || as('JoinExpr', node)?.alias || 'ReturningOption' in node)
      this.readsUnnamed = true;
    else if ('A_Indirection' in node) {
      this.fields.push(...each('String', node.A_Indirection.indirection).map((field) => field.sval ?? ''));
    } else if ('TypeName' in node) this.types.push(node.TypeName);
    else if ('TypeCast' in node) {
      const number = as('ParamRef', node.TypeCast.arg)?.number;
      if (number) this.parameterCasts.push({ number, type: node.TypeCast.typeName ?? {} });
    } else if ('SQLValueFunction' in node) {
      const name = (node.SQLValueFunction.op ?? '').replace('SVFOP_', '').replace('_N', '').toLowerCase();
      if (name.includes('time') || name.includes('date')) this.clock.push(`reads ${name}`);
    } else if ('A_Const' in node && isClockLiteral(stringOf(node) ?? '')) {
      this.clock.push(`reads the time '${stringOf(node)}'`);
    }
  }

  private insert(
    { relation: range = {}, cols, selectStmt, onConflictClause, override }: InsertStmt,
    within: Path,
  ): void {
    const onConflict = onConflictClause && {
      columns: each('IndexElem', onConflictClause.infer?.indexElems).flatMap((element) =>
        element.collation || element.opclass ? [] : (element.name ?? []),
      ),
      sets: onConflictClause.targetList && targetsOf(onConflictClause.targetList),
    };
    const written = selectStmt ? rowsOf(as('SelectStmt', selectStmt) ?? {}) : [[]];
    // OVERRIDING USER VALUE discards some of the values.
    const rows = override === 'OVERRIDING_USER_VALUE' ? undefined : written;
    const targets = cols && targetsOf(cols);
    this.relations.push({ range, kind: 'insert', within, conditions: [], targets, rows, onConflict });
  }

  private merge({ relation: range = {}, mergeWhenClauses }: MergeStmt, outer: Path): void {
    const use = { range, within: [...outer, 'a MERGE'], conditions: [] };
    this.relations.push({ ...use, kind: 'read' });

    for (const { commandType, targetList, values = [] } of each('MergeWhenClause', mergeWhenClauses)) {
      const targets = targetList && targetsOf(targetList);
      if (commandType === 'CMD_INSERT') this.relations.push({ ...use, kind: 'insert', targets, rows: [values] });
      if (commandType === 'CMD_UPDATE') this.relations.push({ ...use, kind: 'update', targets });
      if (commandType === 'CMD_DELETE') this.relations.push({ ...use, kind: 'delete' });
    }
  }
}

interface Scope {
  readonly within: Path;
  /** The WITH queries that hide tables of their names. */
  readonly queries: readonly string[];
  readonly conditions: readonly Node[];
}

function nested(scope: Scope, place: string): Scope {
  const within = scope.within.at(-1) === place ? scope.within : [...scope.within, place];
  return { ...scope, within, conditions: [] };
}

function unqualified(name: string): Name {
  return { schema: undefined, name };
}

/** The conditions that filter the rows of `child`, should it be an item of a FROM list or a side of a join. */
function conditionsOn(child: Node, parent: Node, scope: Scope): readonly Node[] {
  if (!('JoinExpr' in parent)) {
    const statement = as('SelectStmt', parent) ?? as('UpdateStmt', parent) ?? as('DeleteStmt', parent);
    return conjuncts(statement?.whereClause);
  }

  const { jointype, larg, quals, alias } = parent.JoinExpr;
  // An outer join keeps the rows of its outer side whatever ON says, and an alias hides the names within.
  const isFiltered = jointype === 'JOIN_INNER' || jointype === (child === larg ? 'JOIN_RIGHT' : 'JOIN_LEFT');
  return [...(alias ? [] : scope.conditions), ...(isFiltered ? conjuncts(quals) : [])];
}

function conjuncts(condition: Node | undefined): Node[] {
  const junction = as('BoolExpr', condition);
  if (junction?.boolop === 'AND_EXPR') return (junction.args ?? []).flatMap(conjuncts);
  return condition ? [condition] : [];
}

function targetsOf(list: readonly Node[] | undefined): Target[] {
  return each('ResTarget', list).map(({ name = '', indirection, val }) => {
    const multiple = as('MultiAssignRef', val);
    const value = multiple ? as('RowExpr', multiple.source)?.args?.[(multiple.colno ?? 1) - 1] : val;
    return { column: name, isPartial: indirection !== undefined, value };
  });
}

function rowsOf({ valuesLists, targetList, fromClause }: SelectStmt): Node[][] | undefined {
  const selected =
    targetList && !fromClause ? [each('ResTarget', targetList).flatMap(({ val }) => val ?? [])] : undefined;
  const rows = valuesLists ? each('List', valuesLists).map(({ items = [] }) => items) : selected;

  // `new.*` stands for any number of values.
  const expands = (value: Node): boolean =>
    as('A_Star', (as('ColumnRef', value)?.fields ?? as('A_Indirection', value)?.indirection)?.at(-1)) !== undefined;
  return rows?.some((row) => row.some(expands)) ? undefined : rows;
}
