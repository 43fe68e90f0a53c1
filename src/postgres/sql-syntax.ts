import type { Node, RangeVar } from 'libpg-query';

/** Postgres's own parser, once its WebAssembly is loaded. */
export type Parser = Pick<typeof import('libpg-query'), 'parseSync' | 'parsePlPgSQLSync' | 'scanSync'>;

export async function loadParser(): Promise<Parser> {
  const parser = await import('libpg-query');
  await parser.loadModule();
  return parser;
}

/** A name as it was written. */
export interface Name {
  readonly schema: string | undefined;
  readonly name: string;
}

type Kind = Node extends infer Each ? (Each extends unknown ? keyof Each : never) : never;
type Fields<K extends Kind> = Extract<Node, Record<K, unknown>>[K];

/** The fields of a node, if it is of this kind. */
export function as<K extends Kind>(kind: K, node: Node | undefined): Fields<K> | undefined {
  return (node as Partial<Record<K, Fields<K>>> | undefined)?.[kind];
}

/** The fields of those nodes that are of this kind. */
export function each<K extends Kind>(kind: K, nodes: readonly Node[] | undefined): Fields<K>[] {
  return (nodes ?? []).flatMap((node) => as(kind, node) ?? []) as Fields<K>[];
}

/** The parts of a dotted name, with `*` for a star. */
export function words(nodes: readonly Node[] | undefined): string[] {
  return (nodes ?? []).map((node) => as('String', node)?.sval ?? '*');
}

export function qualifiedName(nodes: readonly Node[] | undefined): Name {
  const parts = words(nodes);
  return { schema: parts.at(-2), name: parts.at(-1) ?? '' };
}

export function relationName(range: RangeVar): Name {
  return { schema: range.schemaname, name: range.relname ?? '' };
}

export function printName({ schema, name }: Name): string {
  return schema === undefined ? name : `${schema}.${name}`;
}

/** The text of a string constant, cast or not. */
export function stringOf(node: Node | undefined): string | undefined {
  const text = as('A_Const', as('TypeCast', node)?.arg ?? node)?.sval;
  return text && (text.sval ?? '');
}

/** The `x` of `select x`, where the statement has no more to it. */
export function soleExpression(statement: Node | undefined): Node | undefined {
  const { targetList, limitOption, op, ...rest } = as('SelectStmt', statement) ?? {};
  return targetList?.length === 1 && Object.keys(rest).length === 0 ? as('ResTarget', targetList[0])?.val : undefined;
}

/**
 * Every kind of node that the walk understands, with the fields that hold further nodes. The parser leaves out the
 * kind of a child that can only be of one, so that follows a colon.
 */
const CHILDREN: Readonly<Partial<Record<Kind, string>>> = {
  SelectStmt: `distinctClause targetList fromClause whereClause groupClause havingClause windowClause valuesLists
    sortClause limitOffset limitCount lockingClause larg:SelectStmt rarg:SelectStmt`,
  InsertStmt: 'cols selectStmt onConflictClause:OnConflictClause returningClause:ReturningClause',
  UpdateStmt: 'targetList whereClause fromClause returningClause:ReturningClause',
  DeleteStmt: 'usingClause whereClause returningClause:ReturningClause',
  MergeStmt: 'sourceRelation joinCondition mergeWhenClauses returningClause:ReturningClause',
  CallStmt: 'funccall:FuncCall',
  ReturnStmt: 'returnval',
  VariableShowStmt: '',
  MergeWhenClause: 'condition targetList values',
  MergeSupportFunc: '',
  OnConflictClause: 'infer:InferClause targetList whereClause',
  InferClause: 'indexElems whereClause',
  IndexElem: 'expr collation opclass',
  ReturningClause: 'options exprs',
  ReturningOption: '',
  CommonTableExpr: 'aliascolnames ctequery search_clause:CTESearchClause cycle_clause:CTECycleClause',
  CTESearchClause: 'search_col_list',
  CTECycleClause: 'cycle_col_list cycle_mark_value cycle_mark_default',
  RangeVar: 'alias:Alias',
  RangeSubselect: 'subquery alias:Alias',
  RangeFunction: 'functions alias:Alias coldeflist',
  RangeTableFunc: 'docexpr rowexpr namespaces columns alias:Alias',
  RangeTableFuncCol: 'typeName:TypeName colexpr coldefexpr',
  JoinExpr: 'larg rarg usingClause join_using_alias:Alias quals alias:Alias',
  Alias: 'colnames',
  ColumnDef: 'typeName:TypeName collClause:CollateClause',
  LockingClause: '',
  ResTarget: 'indirection val',
  MultiAssignRef: 'source',
  SetToDefault: '',
  SortBy: 'node useOp',
  WindowDef: 'partitionClause orderClause startOffset endOffset',
  GroupingSet: 'content',
  GroupingFunc: 'args',
  A_Const: 'ival:Integer fval:Float boolval:Boolean sval:String bsval:BitString',
  A_Expr: 'name lexpr rexpr',
  A_ArrayExpr: 'elements',
  A_Indirection: 'arg indirection',
  A_Indices: 'lidx uidx',
  A_Star: '',
  BoolExpr: 'args',
  BooleanTest: 'arg',
  NullTest: 'arg',
  CaseExpr: 'arg args defresult',
  CaseWhen: 'expr result',
  CoalesceExpr: 'args',
  MinMaxExpr: 'args',
  RowExpr: 'args',
  CollateClause: 'arg collname',
  ColumnRef: 'fields',
  ParamRef: '',
  FuncCall: 'funcname args agg_order agg_filter over:WindowDef',
  NamedArgExpr: 'arg',
  SQLValueFunction: '',
  SubLink: 'testexpr operName subselect',
  TypeCast: 'arg typeName:TypeName',
  TypeName: 'names typmods arrayBounds',
  XmlExpr: 'named_args args',
  XmlSerialize: 'expr typeName:TypeName',
  JsonFormat: '',
  JsonReturning: 'format:JsonFormat',
  JsonOutput: 'typeName:TypeName returning:JsonReturning',
  JsonValueExpr: 'raw_expr format:JsonFormat',
  JsonKeyValue: 'key value:JsonValueExpr',
  JsonArgument: 'val:JsonValueExpr',
  JsonBehavior: 'expr',
  JsonIsPredicate: 'expr format:JsonFormat',
  JsonObjectConstructor: 'exprs output:JsonOutput',
  JsonArrayConstructor: 'exprs output:JsonOutput',
  JsonArrayQueryConstructor: 'query output:JsonOutput format:JsonFormat',
  JsonAggConstructor: 'output:JsonOutput agg_filter agg_order over:WindowDef',
  JsonObjectAgg: 'constructor:JsonAggConstructor arg:JsonKeyValue',
  JsonArrayAgg: 'constructor:JsonAggConstructor arg:JsonValueExpr',
  JsonParseExpr: 'expr:JsonValueExpr output:JsonOutput',
  JsonScalarExpr: 'expr output:JsonOutput',
  JsonSerializeExpr: 'expr:JsonValueExpr output:JsonOutput',
  JsonFuncExpr: `context_item:JsonValueExpr pathspec passing output:JsonOutput on_empty:JsonBehavior
    on_error:JsonBehavior`,
  JsonTable: 'context_item:JsonValueExpr pathspec:JsonTablePathSpec passing columns on_error:JsonBehavior alias:Alias',
  JsonTablePathSpec: 'string',
  JsonTableColumn: `typeName:TypeName pathspec:JsonTablePathSpec format:JsonFormat columns on_empty:JsonBehavior
    on_error:JsonBehavior`,
  List: 'items',
  String: '',
  Integer: '',
  Float: '',
  Boolean: '',
  BitString: '',
};

const FIELDS = new Map(
  Object.entries(CHILDREN).map(([kind, fields]) => [
    kind,
    new Map(fields.split(/\s+/).map((field) => field.split(':') as [string, string | undefined])),
  ]),
);

/** The nodes directly below one. Undefined if its kind, or a field of it that is not `handled`, is not understood. */
export function childrenOf(node: Node, handled: readonly string[]): Node[] | undefined {
  const children: Node[] = [];

  // A gap in a list is an object with no kind.
  for (const [kind, fields] of Object.entries(node)) {
    const known = FIELDS.get(kind);
    if (!known) return undefined;

    for (const [field, value] of Object.entries(fields as object)) {
      if (typeof value !== 'object' || handled.includes(field)) continue;
      if (!known.has(field)) return undefined;
      const childKind = known.get(field);
      for (const child of childKind ? [{ [childKind]: value }] : [value].flat()) children.push(child);
    }
  }
  return children;
}
