import type { Names } from '../../formula/names.js';
import type { Loading } from '../check.js';
import type { BuildContext } from '../config.js';
import { connectionAt } from '../connection.js';
import type { PostgresConnection } from '../connection-definition.js';
import { refuseFoldedComments } from '../document/lost-text.js';
import type { Place } from '../document/place.js';
import { namedAt, refuseStepReads, reporting, setValueAt } from '../formula-at.js';
import type { SourceSpec } from '../schema/source-schema.js';
import type { TypeSpec } from '../schema/type-schema.js';
import { bindStatement } from '../sql-text.js';
import type { StepBuilder } from '../steps/step-builder.js';
import { tableAt } from '../steps/table-operations.js';
import { buildChecks, valuesAt } from './build-checks.js';

export function buildLoading(
  spec: TypeSpec,
  place: Place,
  names: Names,
  steps: StepBuilder,
  context: BuildContext,
): Loading {
  const key = valuesAt(spec.recycle?.key ?? [], place.at('recycle', 'key'), names);
  refuseStepReads(key, place.at('recycle', 'key'));

  const sqlSource = buildSqlSource(spec.source ?? {}, place.at('source'), names);
  const connection = sourceConnection(spec.source ?? {}, place.at('source'), context);
  const afterRow = sqlSource?.kind === 'table' ? sqlSource.afterRow : undefined;
  if (typeof afterRow === 'object') for (const { formula } of afterRow) steps.noteReads(formula.reads);

  return {
    checks: buildChecks(spec.checks, place.at('checks'), names),
    maxErrors: spec.maxErrors,
    recycle: spec.recycle && { key, everyMs: spec.recycle.every },
    afterLoad: spec.afterLoad ?? [],
    sqlSource: sqlSource && { ...sqlSource, connection },
  };
}

function sourceConnection(spec: SourceSpec, place: Place, { settings }: BuildContext): PostgresConnection | undefined {
  if (spec.connection === undefined) return undefined;

  if (spec.table === undefined && spec.query === undefined) {
    place.at('connection').reportMissing('"connection" goes only with "table" or "query".');
  }
  if (spec.afterRow)
    place.at('afterRow').reportKey('A connection is read-only, so "afterRow" cannot change its table.');
  return connectionAt('postgres', spec.connection, settings.connections, place.at('connection'));
}

function buildSqlSource(spec: SourceSpec, place: Place, names: Names): Loading['sqlSource'] {
  const { table, query, where, afterRow } = spec;

  if (table === undefined) {
    for (const key of ['where', 'afterRow'] as const) {
      if (spec[key] !== undefined) place.at(key).reportMissing(`"${key}" goes only with "table".`);
    }
    const at = place.at('query');
    return query === undefined ? undefined : { kind: 'query', text: sqlAt(query, at), location: at.location };
  }

  if (query !== undefined) place.at('query').reportKey('A source has only one of "table" and "query".');
  if (typeof afterRow === 'object' && Object.keys(afterRow.set).length === 0) {
    place.at('afterRow', 'set').reportMissing('Name a column to set.');
  }
  return {
    kind: 'table',
    table: tableAt(table, place.at('table')),
    where: where && sqlAt(where, place.at('where')),
    afterRow:
      typeof afterRow === 'object' ? namedAt(setValueAt, afterRow.set, place.at('afterRow', 'set'), names) : afterRow,
  };
}

function sqlAt(text: string, place: Place): string {
  const statement = reporting(place, () => bindStatement(text, []));
  if (!statement) return text;

  refuseFoldedComments(text, statement.lineComments, place);
  for (const { name, offset } of statement.parameters) {
    place.report(`A source takes no parameters, so :${name} would have no value.`, offset);
  }
  return statement.text;
}
