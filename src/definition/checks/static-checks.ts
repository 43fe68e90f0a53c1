import type { Scope } from '../../formula/formula.js';
import type { Names } from '../../formula/names.js';
import { unknownName } from '../../values/nearest.js';
import type { CheckedType } from '../build-type.js';
import type { StaticCheck } from '../check.js';
import type { BuildContext } from '../config.js';
import { checkSchema } from '../document/check-schema.js';
import { type Document, Place, Problems } from '../document/place.js';
import { staticCheckSchema } from '../schema/checks-schema.js';
import { tableAt } from '../steps/table-operations.js';
import { buildChecks } from './build-checks.js';

type Context = Pick<BuildContext, 'settings' | 'extensions'>;

/** Takes any bare name for a column, so that all else can be checked with no database. */
class AnyColumn extends Map<string, (scope: Scope) => null> {
  override get(): () => null {
    return () => null;
  }
}

/** Builds the files of `checks/`, and checks the names by which types refer to them. */
export function buildStaticChecks(
  documents: readonly (Document | undefined)[],
  types: readonly CheckedType[],
  context: Context,
): StaticCheck[] {
  const checks: StaticCheck[] = [];

  for (const document of documents) {
    const check = document && buildStaticCheck(document, context);
    if (!check) continue;

    // Rejected rows and summaries are kept under either kind of name.
    const taken = [...checks.map(({ name }) => name), ...types.map(({ spec }) => spec.type)];
    if (taken.includes(check.name)) {
      document.place.at('check').report(`A type or another check is already named "${check.name}".`);
    }
    checks.push(check);
  }

  // A name that seems unknown may be that of a file which could not be read.
  if (checks.length === documents.length) for (const type of types) checkAfterLoad(type, checks);
  return checks;
}

function buildStaticCheck(document: Document, { settings, extensions }: Context): StaticCheck | undefined {
  const spec = checkSchema(staticCheckSchema, document);
  if (!spec) return undefined;

  const place = document.place.at('checks');
  const names: Names = { timezone: spec.timezone ?? settings.timezone, functions: extensions.functions };
  const listed = (spec.checks ?? []).flatMap(({ unique = [], notNull = [] }) => [...unique, ...notNull]);
  buildChecks(spec.checks, place, { ...names, fields: listed.map((name) => ({ name })), words: new AnyColumn() });

  return {
    name: spec.check,
    description: spec.description,
    table: tableAt(spec.table, document.place.at('table')),
    timezone: names.timezone,
    checksOver(columns) {
      const problems = new Problems();
      const fields = columns.map((name) => ({ name }));
      return problems.orThrow(buildChecks(spec.checks, new Place(place.origin, problems), { ...names, fields }));
    },
  };
}

function checkAfterLoad({ spec, place }: CheckedType, checks: readonly StaticCheck[]): void {
  const known = checks.map(({ name }) => name);

  for (const [index, name] of (spec.afterLoad ?? []).entries()) {
    if (!known.includes(name)) place.at('afterLoad', index).report(unknownName('static check', name, known));
  }
}
