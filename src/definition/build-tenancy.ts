import { compilePlaceholders } from '../formula/compile.js';
import type { Formula } from '../formula/formula.js';
import type { Names } from '../formula/names.js';
import type { Place } from './document/place.js';
import { namedAt, refuseStepReads, reporting, valueAt } from './formula-at.js';
import type { Tenancy } from './message-type.js';
import type { TypeSpec } from './schema/type-schema.js';

const SETTING_NAME = /^[a-z_]\w*(\.[a-z_]\w*)+$/i;

/** Undefined for a type with neither `schema` nor `settings`. */
export function buildTenancy(spec: TypeSpec, place: Place, names: Names): Tenancy | undefined {
  const settings = namedAt(valueAt, spec.settings, place.at('settings'), names);

  for (const { name, formula } of settings) {
    const at = place.at('settings', name);
    requireStable(formula, at);
    if (!SETTING_NAME.test(name))
      at.reportKey("Write a name with a dot, such as app.tenant. The others are Postgres's.");
    if (/^rowgate\./i.test(name)) at.reportKey('The names that begin with "rowgate." are Rowgate\'s own.');
  }

  const schema = spec.schema === undefined ? undefined : schemaAt(spec.schema, place.at('schema'), names);
  return schema || settings.length > 0 ? { schema, settings } : undefined;
}

function schemaAt(text: string, place: Place, names: Names): Tenancy['schema'] {
  const prefix = text.split(/[{}]/, 1)[0] as string;
  if (prefix === '')
    place.report('Begin with a fixed part, as in "tenant_{id}", so that a message cannot name any schema.');

  if (/^(pg_|(public|information_schema)$)/.test(text)) place.report('This names a schema that no tenant can have.');

  const parts = reporting(place, () => compilePlaceholders(text, names)) ?? [];
  for (const part of parts) requireStable(part, place);
  return { text, prefix, parts };
}

function requireStable(formula: Formula, place: Place): void {
  refuseStepReads([formula], place);
  if (formula.reads.volatile || formula.reads.perDelivery) {
    place.report('This must always come out the same, so it cannot use UUID, the clock, the attempt or an extension.');
  }
}
