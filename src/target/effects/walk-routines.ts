import type { DoStmt, Node } from 'libpg-query';
import { as, each, type Name, printName, words } from '../../postgres/sql-syntax.js';
import { conductOfBuiltin, isPureExtension, LASTING, RESOLVING_SETTINGS } from './builtins.js';
import type { Candidate, Routine } from './catalog-rows.js';
import { FIRST_USER_OID } from './catalog-rows.js';
import type { Call } from './outline.js';
import { FunctionOutline } from './plpgsql.js';
import { parseFunction, type Signature } from './plpgsql-source.js';
import { type Context, descend, type Walk } from './walk.js';
import { parseStatements, resolverOf, shownStatement, walkExpressions, walkStatement } from './walk-sql.js';

const JSON_TYPE = 114;

/** The types of the arguments are not known, so every function that takes as many counts. */
export function walkCall(walk: Walk, { name, args, always }: Call, context: Context): void {
  const resolver = resolverOf(walk, context);
  const named = walk.catalog.find('function', name, resolver);
  if (!named) return;

  // In FROM, `unnest(a, b)` is short for a call on each array.
  const count = args.length;
  const fitting = named.filter((candidate) => takes(candidate, count) || name.name === 'unnest');

  const runs = context.certain && always && fitting.length === 1;
  walkFunctions(walk, name.name, fitting, count, { ...context, certain: runs });
  if (fitting.length > 0) return;

  // With one argument it may be a cast, or a column of a row.
  const types = count === 1 ? walk.catalog.find('type', name, resolver) : [];
  const mayBeColumn = count === 1 && name.schema === undefined && as('ColumnRef', args[0])?.fields?.length === 1;
  const certain = context.certain && !mayBeColumn && name.schema !== 'pg_temp';
  const lack = named.length > 0 ? `does not take ${count} argument${count === 1 ? '' : 's'}` : 'does not exist';

  if (types?.[0]) {
    walk.types.named.add(types[0].oid);
    walkType(walk, types[0].oid, context, true);
  } else if (types) walk.unresolved(`calls the function ${printName(name)}, which ${lack}`, { ...context, certain });
}

/** `orders.total` calls `total(orders)` if there is no such column. */
export function walkFieldCall(walk: Walk, name: string, of: 'row' | 'anything', context: Context): void {
  const named = walk.catalog.find('function', { schema: undefined, name }, resolverOf(walk, context)) ?? [];
  const fitting = named.filter((candidate) => takes(candidate, 1) && (candidate.takesRow || of === 'anything'));
  walkFunctions(walk, name, fitting, 1, { ...context, certain: false });
}

function takes({ required = 0, allowed }: Candidate, count: number): boolean {
  return required <= count && count <= (allowed ?? count);
}

function walkFunctions(walk: Walk, name: string, found: readonly Candidate[], count: number, context: Context): void {
  for (const { oid, volatility = '' } of found) {
    if (oid < FIRST_USER_OID) walkBuiltin(walk, name, volatility, count, context);
  }
  walkOverloads(walk, found, context);
}

export function walkOperator(walk: Walk, name: Name, context: Context): void {
  const found = walk.catalog.find('operator', name, resolverOf(walk, context));
  if (found?.length === 0) walk.note('unknown', `uses the operator ${printName(name)}, which does not exist`, context);

  const inner = descend(context, `the operator ${name.name}`, { certain: false });
  walkOverloads(walk, found ?? [], inner);

  // A user's operator may be made of one of Postgres's own functions.
  for (const { oid } of found ?? []) if (oid > 0 && oid < FIRST_USER_OID) walkRoutineByOid(walk, oid, inner);
}

function walkOverloads(walk: Walk, candidates: readonly Candidate[], context: Context): void {
  const hasBuiltin = candidates.some(({ oid }) => oid < FIRST_USER_OID);

  for (const { oid, argumentTypes = [] } of candidates) {
    const routine = oid < FIRST_USER_OID ? undefined : walk.catalog.routines.get(oid);
    if (!routine) continue;

    // An extension's `=` for its own type must not make every comparison in the database unknown.
    const ownTypes = argumentTypes.filter((type) => type >= FIRST_USER_OID);
    const isForOtherTypes = ownTypes.length > 0 && !ownTypes.some((type) => walk.catalog.types.has(type));
    if (hasBuiltin && isForOtherTypes && isCompiled(routine)) continue;
    walkRoutine(walk, routine, context);
  }
}

function isCompiled({ language }: Routine): boolean {
  return language === 'c' || language === 'internal';
}

function walkBuiltin(walk: Walk, name: string, volatility: string, argumentCount: number, context: Context): void {
  const conduct = conductOfBuiltin(name, volatility, argumentCount);
  if (conduct === 'clock') walk.readsClock(`calls ${name}`, context);
  if (conduct === 'state') walk.note('state', `calls ${name}`, context);
  walk.hasOtherWrites ||= conduct === 'state' && LASTING.has(name);
  if (conduct === 'unknown') walk.unknown(`calls ${name}`, context);
}

function walkRoutineByOid(walk: Walk, oid: number, context: Context): void {
  const routine = walk.catalog.routines.get(oid);
  if (routine) walkRoutine(walk, routine, context);
}

/** A trigger function takes its row from the context, and gives its outline if it can be read. */
export function walkRoutine(walk: Walk, routine: Routine, caller: Context): FunctionOutline | undefined {
  const { oid, name, language, source, volatility } = routine;
  if (oid < FIRST_USER_OID) return void walkBuiltin(walk, name, volatility, routine.parameters.length, caller);
  if (isPureExtension(routine)) return undefined;
  if (language === 'internal' && source.includes('range_constructor')) return undefined;

  const isTrigger = routine.returns === 'trigger';
  const settings = new Map(
    (routine.settings ?? []).map((setting) => [setting.split('=', 1)[0]?.toLowerCase() ?? '', setting]),
  );
  const context = descend(caller, `the function ${name}()`, {
    resolver: {
      role: routine.definer ?? caller.resolver.role,
      searchPath: settings.get('search_path')?.slice('search_path='.length) ?? caller.resolver.searchPath,
    },
    isPrinted: false,
    inOwnStatement: false,
    certain: caller.certain && !routine.isStrict,
    row: isTrigger ? caller.row : undefined,
  });

  // Triggers recur only through writes, which are walked once each.
  if (!isTrigger && !walk.enters(context, 'routine', oid, caller.resolver)) return undefined;

  for (const setting of settings.keys()) {
    if (setting !== 'search_path' && RESOLVING_SETTINGS.has(setting)) walk.unknown(`sets ${setting}`, context);
  }
  for (const type of routine.types) walkType(walk, type, context, true);
  if (routine.defaults) walkExpressions(walk, routine.defaults, { ...context, resolver: caller.resolver });

  if (routine.parts) for (const part of routine.parts) walkRoutineByOid(walk, part, { ...context, certain: false });
  else if (language === 'sql') walkSqlBody(walk, routine, context);
  else if (language === 'plpgsql') return walkPlpgsql(walk, source, routine, context, caller.clock);
  else walk.unknown(`is written in ${isCompiled(routine) ? 'C' : language}`, context);
  return undefined;
}

function walkSqlBody(walk: Walk, { body, source }: Routine, context: Context): void {
  walk.runsUserSql = true;

  if (body !== null) {
    const [definition] = parseStatements(walk, `create function f() returns void ${body}`, context);
    const flatten = (node: Node | undefined): Node[] =>
      node && 'List' in node ? (node.List.items ?? []).flatMap(flatten) : node ? [node] : [];
    for (const statement of flatten(as('CreateFunctionStmt', definition)?.sql_body)) {
      walkStatement(walk, statement, { ...context, isPrinted: true, certain: false });
    }
    return;
  }

  const texts = walk.catalog.parsed(`split ${source}`, (parser) =>
    (parser.parseSync(`${source}\n;`).stmts ?? []).map(({ stmt_location = 0, stmt_len = 0 }) =>
      Buffer.from(`${source}\n`).toString('utf8', stmt_location, stmt_location + stmt_len),
    ),
  );
  for (const text of texts instanceof Error ? [source] : (texts ?? [])) {
    const inner = descend(context, shownStatement(text));
    for (const statement of parseStatements(walk, text, inner)) walkStatement(walk, statement, inner);
  }
}

export function walkDoBlock(walk: Walk, { args }: DoStmt, outer: Context): void {
  const options = new Map(each('DefElem', args).map(({ defname, arg }) => [defname, as('String', arg)?.sval]));
  const language = options.get('language') ?? 'plpgsql';
  const context = descend(outer, 'a DO block', { inOwnStatement: false, row: undefined });
  const signature = { name: 'inline_code_block', parameters: [], returns: 'nothing' } as const;

  if (language === 'plpgsql') walkPlpgsql(walk, options.get('as') ?? '', signature, context);
  else walk.unknown(`is written in ${language}`, context);
}

/** @param stamp what an assignment of the time to a column of NEW amounts to */
function walkPlpgsql(
  walk: Walk,
  source: string,
  signature: Signature,
  outer: Context,
  stamp?: Context['clock'],
): FunctionOutline | undefined {
  walk.runsUserSql = true;
  const { name, parameters, returns } = signature;
  const firing = outer.row?.firing;

  const read = walk.catalog.parsed(JSON.stringify([source, name, parameters, returns, firing]), (parser) => {
    const parsed = parseFunction(parser, source, signature);
    return { variables: parsed.variables, outline: new FunctionOutline(parser, parsed, firing) };
  });
  if (read instanceof Error) walk.unknown(`has code that cannot be read (${read.message})`, outer);
  if (read instanceof Error || !read) return undefined;

  const { outline, variables } = read;
  const context = { ...outer, row: outer.row && { ...outer.row, names: outline.rowNames } };
  for (const what of outline.unknown) walk.unknown(what, context);
  for (const what of outline.state) walk.note('state', what, context);
  for (const { type } of variables) walkVariableType(walk, type, { ...context, certain: false });

  for (const { sql, shown, certain, stamps } of outline.fragments) {
    const inner = {
      ...(shown === undefined ? context : descend(context, shownStatement(shown))),
      certain: context.certain && certain,
      clock: stamps !== undefined && stamp?.kind === 'stamp' && firing ? { ...stamp, column: stamps } : undefined,
    };
    for (const statement of parseStatements(walk, sql, inner)) walkStatement(walk, statement, inner);
  }
  return outline;
}

/** Assigning to a variable runs the checks of its domain. */
function walkVariableType(walk: Walk, tokens: readonly string[], context: Context): void {
  const percent = tokens.indexOf('%');
  if (percent < 0) {
    const statements = tokens.length > 0 ? parseStatements(walk, `select null::${tokens.join(' ')}`, context) : [];
    for (const statement of statements) walkStatement(walk, statement, context);
    return;
  }

  // `orders%rowtype` or `orders.total%type`. Any other `x%type` copies a variable, whose type is walked anyway.
  const [statement] = parseStatements(walk, `select ${tokens.slice(0, percent).join(' ')}`, context);
  const parts = words(as('ColumnRef', as('ResTarget', as('SelectStmt', statement)?.targetList?.[0])?.val)?.fields);
  const column = tokens[percent + 1]?.toLowerCase() === 'type' ? parts.pop() : undefined;
  const [name, schema] = parts.toReversed();

  const [found] = (name !== undefined && walk.catalog.find('relation', { schema, name }, context.resolver)) || [];
  for (const { name, type } of (found && walk.catalog.relations.get(found.oid)?.columns) ?? []) {
    if (column === undefined || column === name) walkType(walk, type, context, true);
  }
}

/** @param isMade a value of the type is made, and not only read, so that the checks of domains run */
export function walkType(walk: Walk, oid: number, context: Context, isMade: boolean): void {
  const type = walk.catalog.userType(oid);
  if (!type || !walk.enters({ ...context, certain: false }, 'type', oid, isMade)) return;
  walk.types.met.add(oid);

  const inner = descend(context, `the domain ${type.name}`, { row: undefined });
  if (isMade) for (const check of type.checks) walkExpressions(walk, check, inner);
  for (const part of type.parts) walkType(walk, part, context, isMade);
}

/** Postgres adds casts where it sees fit, so each one counts whose two types the step may have. */
export function walkCasts(walk: Walk, context: Context): void {
  const { met, named } = walk.types;
  const mayHave = (type: number): boolean => met.has(type) || type < FIRST_USER_OID;
  const applying = (): typeof walk.catalog.session.casts =>
    walk.catalog.session.casts.filter(({ source, target, isExplicit }) => {
      const isInPlay = met.has(source) || met.has(target) || walk.runsUserSql;
      // `to_json` uses a type's cast to json, and a table step casts its values to the types of their columns.
      const isCalled = !isExplicit || named.has(target) || target === JSON_TYPE || met.has(target);
      return isInPlay && isCalled && mayHave(source) && mayHave(target);
    });

  // The function of one cast may bring in the types of another.
  for (let walked = 0, casts = applying(); casts.length > walked; walked = casts.length, casts = applying()) {
    for (const cast of casts) walkRoutineByOid(walk, cast.function, descend(context, 'a cast', { certain: false }));
  }
}
