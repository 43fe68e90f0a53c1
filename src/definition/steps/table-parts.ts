import { constant } from '../../formula/compile.js';
import type { Names } from '../../formula/names.js';
import type { Place } from '../document/place.js';
import { refuseQuotedField, valueAt } from '../formula-at.js';
import type { MatchSpec } from '../schema/step-schema.js';
import type { MatchOperator, MatchTerm, OrderTerm, TableName } from '../step.js';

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

export function orderAt(spec: string | string[] | undefined, place: Place): OrderTerm[] {
  return (typeof spec === 'string' ? spec.split(',') : (spec ?? [])).map((term, index) => {
    const direction = /\s(asc|desc)$/i.exec(term.trim());

    return {
      column: term.trim().slice(0, direction?.index).trimEnd(),
      descending: direction?.[1]?.toLowerCase() === 'desc',
      location: place.at(index).location,
    };
  });
}
