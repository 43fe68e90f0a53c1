import type { Node } from 'libpg-query';
import { as, type Parser, qualifiedName, soleExpression, stringOf, words } from '../../postgres/sql-syntax.js';
import type { WriteKind } from '../table.js';
import { CLOCK_FUNCTIONS } from './builtins.js';
import { type ParsedFunction, type PlNode, splitAssignment } from './plpgsql-source.js';

/** The occasion on which a trigger function runs. */
export interface Firing {
  readonly event: WriteKind;
  readonly when: 'before' | 'after' | 'instead of';
  readonly level: 'row' | 'statement';
}

/** One piece of SQL that a function may run. An expression has `select` put before it. */
export interface Fragment {
  readonly sql: string;
  /** How `explain` shows it, if it is a statement. */
  readonly shown?: string;
  /** It runs on every call, and nothing catches its errors. */
  readonly certain: boolean;
  /** The column of NEW that takes its value, which is the time and no more. */
  readonly stamps?: string;
}

/** The statements that may run, with the fields that hold their expressions and statements. */
const STATEMENTS = new Map(
  Object.entries({
    block: 'body exceptions',
    if: 'cond then_body elsif_list else_body',
    case: 't_expr case_when_list else_stmts',
    assign: 'expr',
    return: 'expr',
    return_next: 'expr',
    return_query: 'query dynquery params',
    loop: 'body',
    while: 'cond body',
    fori: 'var lower upper step body',
    fors: 'var query body',
    forc: 'var argquery body',
    foreach_a: 'expr body',
    exit: 'cond',
    raise: 'params options',
    assert: 'cond message',
    execsql: 'sqlstmt target',
    perform: 'expr',
    call: 'expr target',
    getdiag: 'diag_items',
    open: 'argquery query dynquery params',
    fetch: 'target expr',
    close: '',
    dynexecute: 'query target params',
    dynfors: 'var query params body',
  }).map(([kind, fields]) => [`PLpgSQL_stmt_${kind}`, fields.split(' ')]),
);

const ERROR_LEVEL = 21;

/** What a PL/pgSQL function may do on one occasion: branches for other events of its trigger are left out. */
export class FunctionOutline {
  readonly fragments: Fragment[] = [];
  readonly unknown: string[] = [];
  readonly state: string[] = [];
  /** The columns of NEW that it may assign, with `*` for the whole row. */
  readonly assigned = new Set<string>();
  readonly returns = new Set<'new' | 'old' | 'null' | 'other'>();
  /** The names that stand for NEW and OLD. */
  readonly rowNames = new Map<string, 'new' | 'old'>();

  private readonly datums: PlNode[];
  private readonly constants = new Map<string, string>();
  private readonly cursors = { open: new Set<number>(), fetch: new Set<number>(), close: new Set<number>() };
  /** No statement so far may have left the function or a block. */
  private isReached = true;

  constructor(
    private readonly parser: Parser,
    { tree, variables }: ParsedFunction,
    private readonly firing: Firing | undefined,
  ) {
    this.datums = (tree.datums ?? []).map(fieldsOf);

    if (firing) {
      this.rowNames.set('new', 'new').set('old', 'old');
      for (const { name, varno } of (tree.aliases ?? []).map(fieldsOf)) {
        const row = this.rowAt(varno ?? 0);
        if (row) this.rowNames.set(name, row);
      }
      this.constants.set('tg_op', firing.event).set('tg_when', firing.when).set('tg_level', firing.level);
      for (const [name, value] of this.constants) this.constants.set(name, value.toUpperCase());

      const hidden = variables.find(({ name }) => ['new', 'old'].includes(name) || this.constants.has(name));
      if (hidden) this.unknown.push(`declares a variable named ${hidden.name}`);
    }

    for (const datum of this.datums) this.expressions([datum.default_val, datum.cursor_explicit_expr], false);
    this.statement(tree.action, true);

    const { open, fetch, close } = this.cursors;
    if ([...open, ...fetch, ...close].some((cursor) => !open.has(cursor) || !close.has(cursor))) {
      this.state.push('uses a cursor that outlives the call');
    }
  }

  /** Returns whether control can reach the end of the list. */
  private statements(list: readonly PlNode[] | undefined, certain: boolean): boolean {
    return (list ?? []).every((statement) => this.statement(statement, certain));
  }

  private statement(node: PlNode, isUnconditional: boolean): boolean {
    const [fullKind = ''] = Object.keys(node);
    const kind = fullKind.replace('PLpgSQL_stmt_', '');
    const fields = fieldsOf(node);
    const certain = isUnconditional && this.isReached;

    const known = STATEMENTS.get(fullKind);
    if (!known || Object.keys(fields).some((field) => typeof fields[field] === 'object' && !known.includes(field))) {
      this.unknown.push(`runs ${kind.toUpperCase()}`);
      return true;
    }

    if (kind === 'block') return this.block(fields, certain);
    if (kind === 'if' || kind === 'case') return this.branches(fields, certain);
    if (kind === 'return') return this.return(fields, certain);
    if (kind === 'assign') return this.assignment(fields, certain);

    if (kind.startsWith('dyn') || fields.dynquery) this.unknown.push('runs dynamic SQL');
    if (kind === 'open' || kind === 'fetch' || kind === 'close') this.cursors[kind].add(fields.curvar ?? 0);
    if (kind === 'foreach_a') this.assign(fields.varno ?? 0);
    if (kind === 'call') this.passToProcedure(fields.expr);
    for (const item of fields.diag_items ?? []) this.assign(fieldsOf(item).target ?? 0);
    for (const target of [fields.target, fields.var]) if (target) this.assignInto(target);

    const { body, options = [], ...rest } = fields;
    const held = [...Object.values(rest).flat(), ...options.map((option: PlNode) => fieldsOf(option).expr)];
    this.expressions(held, certain && kind !== 'assert');
    this.statements(body, false);

    if (kind === 'exit' && fields.label) this.isReached = false;
    return !(kind === 'raise' && fields.elog_level >= ERROR_LEVEL);
  }

  private block({ body, exceptions, label }: PlNode, certain: boolean): boolean {
    const handlers: PlNode[] = exceptions ? fieldsOf(exceptions).exc_list.map(fieldsOf) : [];
    const ends = [
      this.statements(body, certain && !exceptions),
      ...handlers.map((handler) => this.statements(handler.action, false)),
    ];
    // EXIT can leave a block that has a label.
    return ends.includes(true) || label !== undefined;
  }

  private branches(fields: PlNode, isUnconditional: boolean): boolean {
    const first = fields.cond ? [{ cond: fields.cond, stmts: fields.then_body }] : [];
    const branches: PlNode[] = [...first, ...(fields.elsif_list ?? fields.case_when_list ?? []).map(fieldsOf)];

    if (fields.t_expr) {
      // The parser turns `case x when 1` into a variable that holds x, and `variable in (1)`.
      this.expressions([fields.t_expr], isUnconditional);
      const value = this.valueOf(this.parse(fields.t_expr));
      if (value !== undefined) this.constants.set(this.datums[fields.t_varno]?.refname, value);
    }

    let certain = isUnconditional;
    let goesOn = false;
    for (const { cond, expr, stmts } of branches) {
      const holds = this.truthOf(this.parse(cond ?? expr));
      this.expressions([cond ?? expr], certain);
      if (holds === true) return this.statements(stmts, certain) || goesOn;
      if (holds === false) continue;

      certain = false;
      goesOn = this.statements(stmts, false) || goesOn;
    }
    return this.statements(fields.else_body ?? fields.else_stmts, certain) || goesOn;
  }

  private return({ expr, retvarno }: PlNode, certain: boolean): boolean {
    const returned = expr ? this.rowOf(this.parse(expr)) : this.rowAt(retvarno);
    this.returns.add(returned ?? 'other');
    if (!returned) this.expressions([expr], certain);
    this.isReached = false;
    return false;
  }

  /** Which row an expression is, for the likes of `null` and `coalesce(new, old)`. */
  private rowOf(node: Node | undefined): 'new' | 'old' | 'null' | undefined {
    if (as('A_Const', node)?.isnull) return 'null';

    const choices = as('CoalesceExpr', node)?.args?.map((choice) => this.rowOf(choice));
    const absent = this.firing && { insert: 'old', update: 'null', delete: 'new' }[this.firing.event];
    if (choices)
      return choices.includes(undefined) ? undefined : choices.find((row) => row !== absent && row !== 'null');

    const [name = '', field] = words(as('ColumnRef', node)?.fields);
    return field === undefined ? this.rowNames.get(name) : undefined;
  }

  private assignment({ varno = 0, expr }: PlNode, certain: boolean): boolean {
    const { query } = fieldsOf(expr);
    const { target, value } = splitAssignment(this.parser, query);
    const column = this.assign(varno);
    const sql = `select ${value}`;

    const hasSubscript = target.includes('[');
    if (hasSubscript) this.fragments.push({ sql: `select ${target.join(' ')}`, certain });
    const isStamp = column !== undefined && !hasSubscript && isClock(this.expressionOf(sql));
    this.fragments.push({ sql, shown: query, certain, stamps: isStamp ? column : undefined });
    return true;
  }

  private assignInto(target: PlNode): void {
    const { fields, dno = 0 } = fieldsOf(target);
    if (target.PLpgSQL_rec) this.assign(dno);
    for (const field of fields ?? []) this.assign(field.varno ?? 0);
  }

  /** Returns the column, if the variable is one of NEW. */
  private assign(varno: number): string | undefined {
    const { fieldname, recparentno = 0, refname } = this.datums[varno] ?? {};
    if (this.constants.has(refname)) this.unknown.push(`assigns to ${refname}`);

    const row = this.rowAt(fieldname === undefined ? varno : recparentno);
    if (row === 'new') this.assigned.add(fieldname ?? '*');
    if (row && fieldname === undefined) this.returns.add('other');
    return row === 'new' ? fieldname : undefined;
  }

  /** A procedure assigns to the arguments of its OUT parameters. */
  private passToProcedure(expr: PlNode): void {
    const [parsed] = this.parser.parseSync(fieldsOf(expr).query).stmts ?? [];
    for (const argument of as('CallStmt', parsed?.stmt)?.funccall?.args ?? []) {
      const [name = '', column = '*'] = words(as('ColumnRef', as('NamedArgExpr', argument)?.arg ?? argument)?.fields);
      if (this.rowNames.get(name) === 'new') this.assigned.add(column);
    }
  }

  /** NEW and OLD are a trigger function's first variables. */
  private rowAt(varno: number | undefined): 'new' | 'old' | undefined {
    return this.firing && varno !== undefined ? (['new', 'old'] as const)[varno] : undefined;
  }

  private expressions(nodes: readonly (PlNode | undefined)[], certain: boolean): void {
    for (const node of nodes) {
      const { query, parseMode } = node?.PLpgSQL_expr ?? {};
      if (query === undefined) continue;
      this.fragments.push(parseMode ? { sql: `select ${query}`, certain } : { sql: query, shown: query, certain });
    }
  }

  private parse(expr: PlNode): Node | undefined {
    return this.expressionOf(`select ${fieldsOf(expr).query}`);
  }

  private expressionOf(sql: string): Node | undefined {
    return soleExpression(this.parser.parseSync(sql).stmts?.[0]?.stmt);
  }

  /** Undefined unless the occasion alone decides it. */
  private truthOf(node: Node | undefined): boolean | undefined {
    const junction = as('BoolExpr', node);
    if (junction) {
      const truths = (junction.args ?? []).map((part) => this.truthOf(part));
      if (junction.boolop === 'NOT_EXPR') return truths[0] === undefined ? undefined : !truths[0];

      const decisive = junction.boolop === 'OR_EXPR';
      if (truths.includes(decisive)) return decisive;
      return truths.includes(undefined) ? undefined : !decisive;
    }

    const { kind, name, lexpr, rexpr } = as('A_Expr', node) ?? {};
    const operator = words(name).join('.');
    const left = this.valueOf(lexpr);
    const right = (as('List', rexpr)?.items ?? [rexpr]).map((item) => this.valueOf(item));
    if ((kind !== 'AEXPR_OP' && kind !== 'AEXPR_IN') || (operator !== '=' && operator !== '<>')) return undefined;
    return left === undefined || right.includes(undefined) ? undefined : right.includes(left) === (operator === '=');
  }

  private valueOf(node: Node | undefined): string | undefined {
    return as('A_Const', node) ? stringOf(node) : this.constants.get(words(as('ColumnRef', node)?.fields).join('.'));
  }
}

function fieldsOf(node: PlNode): PlNode {
  return Object.values(node)[0];
}

/** `now()` or one of its other names, perhaps cast or in a fixed time zone. */
function isClock(node: Node | undefined): boolean {
  if (!node) return false;
  if ('TypeCast' in node) return isClock(node.TypeCast.arg);
  if ('SQLValueFunction' in node) return true;

  const call = as('FuncCall', node);
  const { name } = qualifiedName(call?.funcname);
  const [zone, time] = call?.args ?? [];
  return name === 'timezone' ? stringOf(zone) !== undefined && isClock(time) : CLOCK_FUNCTIONS.has(name) && !zone;
}
