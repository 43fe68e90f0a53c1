import type { Node, TypeName } from 'libpg-query';
import { as, qualifiedName, soleExpression, words } from '../../postgres/sql-syntax.js';
import { GENERATORS, isPureExtension } from './builtins.js';
import type { Relation, RelationColumn } from './catalog-rows.js';
import { FIRST_USER_OID } from './catalog-rows.js';
import type { ValueOrigin } from './effects.js';
import type { Outline, RelationUse } from './outline.js';
import type { Walk } from './walk.js';

export type Values = ReadonlyMap<string, ValueOrigin>;

/** The columns for which an `sql` step's own statement demands `column = $n`. */
export function pinnedValues(walk: Walk, use: RelationUse, relation: Relation, outline: Outline): Values | undefined {
  const { alias, relname } = use.range;
  if (alias?.colnames) return undefined;
  const values = new Map<string, ValueOrigin>();

  for (const condition of use.conditions) {
    const { kind, name, lexpr, rexpr } = as('A_Expr', condition) ?? {};
    if (kind !== 'AEXPR_OP' || words(name).join('.') !== '=') continue;

    const [reference, value] = as('ColumnRef', lexpr) ? [lexpr, rexpr] : [rexpr, lexpr];
    const [columnName, owner, schema] = words(as('ColumnRef', reference)?.fields).toReversed();
    if (schema !== undefined || (owner !== undefined && owner !== (alias?.aliasname ?? relname))) continue;

    const column = relation.columns.find((column) => column.name === columnName);
    const origin = column && parameterFor(walk, value, column, outline);
    if (origin) values.set(column.name, origin);
  }
  return values.size > 0 ? values : undefined;
}

/** Where the one row that an `sql` step's own statement inserts gets its values. */
export function insertedValues(
  walk: Walk,
  sources: ReadonlyMap<string, Node>,
  defaults: readonly string[],
  relation: Relation,
  outline: Outline,
): Values {
  const values = new Map<string, ValueOrigin>();

  for (const column of relation.columns) {
    const origin = parameterFor(walk, sources.get(column.name), column, outline);
    if (origin) values.set(column.name, origin);
    else if (defaults.includes(column.name) && isGenerated(walk, column))
      values.set(column.name, { kind: 'generated' });
  }
  return values;
}

function parameterFor(
  walk: Walk,
  value: Node | undefined,
  column: RelationColumn,
  outline: Outline,
): ValueOrigin | undefined {
  const number = as('ParamRef', as('TypeCast', value)?.arg ?? value)?.number;
  if (number === undefined) return undefined;

  const isColumnType = ({ names, typmods, arrayBounds }: TypeName): boolean =>
    !typmods &&
    !arrayBounds &&
    walk.catalog.find('type', qualifiedName(names), walk.catalog.session)?.[0]?.oid === column.type;

  // A cast anywhere in the statement may decide the parameter's type, and so how its text is read.
  const isKept = outline.parameterCasts.every((cast) => cast.number !== number || isColumnType(cast.type));
  return isKept ? { kind: 'parameter', index: number - 1 } : undefined;
}

function isGenerated({ catalog }: Walk, column: RelationColumn): boolean {
  if (column.isIdentity || column.defaultKind === 'sequence') return true;

  const statements = column.default === null ? [] : catalog.statements(`select ${column.default}`);
  const call = Array.isArray(statements) ? as('FuncCall', soleExpression(statements[0])) : undefined;
  const name = qualifiedName(call?.funcname);
  if (!GENERATORS.has(name.name)) return false;

  return (catalog.find('function', name, catalog.session) ?? []).every(({ oid }) => {
    const routine = oid < FIRST_USER_OID ? undefined : catalog.routines.get(oid);
    return !routine || isPureExtension(routine);
  });
}
