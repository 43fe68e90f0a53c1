import type { Formula, Scope } from '../../formula/formula.js';
import type { Names } from '../../formula/names.js';
import { NO_READS } from '../../formula/reads.js';
import { CHECK_KINDS, type Check } from '../check.js';
import type { Place } from '../document/place.js';
import { conditionAt, refuseStepReads, templateAt, valueAt } from '../formula-at.js';
import type { CheckSpec } from '../schema/checks-schema.js';
import { matchAt, tableAt } from '../steps/table-operations.js';

/** A check that cannot be built is reported and left out. */
export function buildChecks(specs: readonly CheckSpec[] = [], place: Place, names: Names): Check[] {
  return specs.flatMap((spec, index) => {
    const at = place.at(index);
    if (specs.findIndex(({ name }) => name === spec.name) < index) {
      at.at('name').report(`There is already a check named "${spec.name}".`);
    }

    const check = buildCheck(spec, at, names);
    if (check) refuseStepReads([check.message, ...formulasOf(check)], at);
    return check ?? [];
  });
}

/** Each is the name of a field, whatever characters it has, or else a formula. */
export function valuesAt(texts: readonly string[], place: Place, names: Names): Formula[] {
  return texts.map((text, index) => {
    if (!names.fields?.some(({ name }) => name === text)) return valueAt(text, place.at(index), names);

    const evaluate = ({ fields }: Scope) => (Object.hasOwn(fields, text) ? (fields[text] ?? null) : null);
    return { text, reads: NO_READS, evaluate };
  });
}

function buildCheck(spec: CheckSpec, place: Place, names: Names): Check | undefined {
  const [kind, second] = CHECK_KINDS.filter((each) => spec[each] !== undefined);
  if (kind === undefined) {
    place.reportMissing(`The check "${spec.name}" needs one of ${CHECK_KINDS.join(', ')}.`);
    return undefined;
  }
  if (second) place.at(second).reportKey(`A check has one kind. Give "${kind}" and "${second}" a check each.`);
  if (spec.match && !spec.references) place.at('match').reportKey('"match" goes only with "references".');

  const at = place.at(kind);
  const message = spec.message === undefined ? undefined : templateAt(spec.message, place.at('message'), names);
  const base = { name: spec.name, location: place.location, message };

  if (kind === 'condition') return { ...base, kind, condition: conditionAt(spec.condition ?? true, at, names) };
  if (kind !== 'references') return { ...base, kind, values: valuesAt(spec[kind] ?? [], at, names) };

  if (Object.keys(spec.match ?? {}).length === 0) {
    place.reportMissing(`The check "${spec.name}" needs a "match", such as { id: departmentId }.`);
  }
  const match = matchAt(spec.match, place.at('match'), names);
  return { ...base, kind, table: tableAt(spec.references ?? '', at), match };
}

function formulasOf(check: Check): readonly Formula<unknown>[] {
  if (check.kind === 'condition') return [check.condition];
  return check.kind === 'references' ? check.match.map(({ formula }) => formula) : check.values;
}
