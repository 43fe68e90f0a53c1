import type { Names } from '../../formula/names.js';
import type { Place } from '../document/place.js';
import { conditionAt, namedAt, setValueAt, valueAt } from '../formula-at.js';
import type { StepSpec } from '../schema/step-schema.js';
import type { Changing, Setting, StepOperation, TableName, TableStep } from '../step.js';
import { matchAt, orderAt, tableAt } from './table-parts.js';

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
