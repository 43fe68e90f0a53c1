import { constant } from '../../formula/compile.js';
import type { Names } from '../../formula/names.js';
import type { Place } from '../document/place.js';
import { conditionAt, namedAt, refuseQuotedField, setValueAt, valueAt } from '../formula-at.js';
import type { MatchSpec, StepSpec } from '../schema/step-schema.js';
import type {
  Changing,
  MatchOperator,
  MatchTerm,
  OrderTerm,
  Setting,
  StepOperation,
  TableName,
  TableStep,
} from '../step.js';

export function buildTableOperation(
  kind: TableStep['kind'],
  tableText: string,
  spec: StepSpec,
  place: Place,
  names: Names,
): StepOperation<TableStep> {
  const table = tableAt(tableText, place.at(kind));
  const withTarget = { ...names, target: true };

  switch (kind) {
    case 'seek': {
      const match = matchAt(spec.match, place.at('match'), names);
      return { kind, table, match, orderBy: orderAt(spec.orderBy, place.at('orderBy')), limit: spec.limit };
    }
    case 'insert':
      return { kind, table, ...setting(spec, place, names) };
    case 'delete':
      return { kind, ...changing(table, spec, place, names) };
    case 'update':
      if (!spec.setFrom) requireEntries('set', spec, place, 'An update needs "set" or "setFrom".');
      return { kind, ...changing(table, spec, place, names), ...setting(spec, place, withTarget) };
    case 'upsert': {
      const setOnInsert = namedAt(setValueAt, spec.setOnInsert, place.at('setOnInsert'), withTarget);
      const change = changing(table, spec, place, names);

      requireInsertable(change.match, place.at('match'));
      const matched = change.match.map(({ column }) => column);
      return { kind, ...change, ...setting(spec, place, withTarget, matched), setOnInsert };
    }
  }
}

/** @param matched the columns that an upsert takes from its `match`, whatever the object of `setFrom` holds */
function setting({ set, setFrom }: StepSpec, place: Place, names: Names, matched: readonly string[] = []): Setting {
  return {
    set: namedAt(setValueAt, set, place.at('set'), names),
    setFrom: setFrom && {
      object: valueAt(setFrom.object, place.at('setFrom', 'object'), names),
      except: [...(setFrom.except ?? []), ...matched],
    },
  };
}

function changing(table: TableName, spec: StepSpec, place: Place, names: Names): Changing {
  const { onlyIf } = spec;
  requireEntries('match', spec, place, `The step "${spec.name}" needs a "match", or it would change every row.`);

  return {
    table,
    match: matchAt(spec.match, place.at('match'), names),
    onlyIf: onlyIf === undefined ? undefined : conditionAt(onlyIf, place.at('onlyIf'), { ...names, target: true }),
    multiple: spec.multiple ?? false,
  };
}

function requireInsertable(match: Changing['match'], place: Place): void {
  for (const { column, operator } of match) {
    if (operator === 'eq' || operator === 'ignoreCase' || operator === 'isNull') continue;

    const advice = 'Use equality, ignoreCase or isNull: true, and put other conditions in "onlyIf".';
    place.at(column).report(`An upsert inserts its "match", but this gives "${column}" no value. ${advice}`);
  }
}

function requireEntries(key: 'set' | 'match', spec: StepSpec, place: Place, message: string): void {
  if (Object.keys(spec[key] ?? {}).length === 0) (spec[key] ? place.at(key) : place).reportMissing(message);
}

const TABLE = /^(?:(?:"([^"]+)"|([^."]+))\.)?(?:"([^"]+)"|([^."]+))$/;
const COMPARISONS = ['ne', 'lt', 'lte', 'gt', 'gte', 'like', 'ignoreCase', 'in', 'notIn'] as const;

/** `table` or `schema.table`. A part that holds a dot stands in double quotes. */
export function tableAt(text: string, place: Place): TableName {
  const parts = TABLE.exec(text.trim());
  if (!parts) place.report(`"${text}" is not a table's name. Write table or schema.table.`);

  return { schema: parts?.[1] ?? parts?.[2], name: parts?.[3] ?? parts?.[4] ?? text, location: place.location };
}

export function matchAt(spec: MatchSpec | undefined, place: Place, names: Names): MatchTerm[] {
  return place.entries(spec).flatMap(([column, wanted, at]) => {
    refuseQuotedField(column, at, names);
    const terms = comparisonsAt(wanted, at, names);
    if (terms.length === 0) at.reportMissing(`Give "${column}" a formula, or a comparison such as { gte: FORMULA }.`);

    return terms.map(([operator, formula]) => ({ column, operator, formula, location: at.keyLocation }));
  });
}

function comparisonsAt(wanted: MatchSpec[string], place: Place, names: Names): [MatchOperator, MatchTerm['formula']][] {
  const isComparison = typeof wanted === 'object' && wanted !== null;

  if (wanted === null || (isComparison && Object.values(wanted).includes(null))) {
    place.report('No row compares with NULL. Write { isNull: true } or { isNull: false }.');
  }
  if (!isComparison) return [['eq', valueAt(wanted, place, names)]];

  const terms: [MatchOperator, MatchTerm['formula']][] = [];
  if (wanted.value !== undefined) terms.push(['eq', valueAt({ value: wanted.value }, place, names)]);
  if (wanted.isNull !== undefined) terms.push([wanted.isNull ? 'isNull' : 'isNotNull', constant(null)]);

  for (const operator of COMPARISONS) {
    const spec = wanted[operator];
    if (spec !== undefined) terms.push([operator, valueAt(spec, place.at(operator), names)]);
  }
  return terms;
}

function orderAt(spec: string | string[] | undefined, place: Place): OrderTerm[] {
  return (typeof spec === 'string' ? spec.split(',') : (spec ?? [])).map((term, index) => {
    const direction = /\s(asc|desc)$/i.exec(term.trim());

    return {
      column: term.trim().slice(0, direction?.index).trimEnd(),
      descending: direction?.[1]?.toLowerCase() === 'desc',
      location: place.at(index).location,
    };
  });
}
