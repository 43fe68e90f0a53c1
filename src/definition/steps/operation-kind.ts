import type { Place } from '../document/place.js';
import type { StepSpec } from '../schema/step-schema.js';
import type { Step } from '../step.js';

type Kind = Step['kind'];
type Keys = readonly (keyof StepSpec)[];

const CALLS: Keys = ['retry', 'before', 'after', 'independent'];
const CHANGES: Keys = ['match', 'onlyIf', 'multiple', ...CALLS];

/** The keys that each operation takes, beside those that every step does. */
const KEYS: Readonly<Record<Kind, Keys>> = {
  seek: ['match', 'orderBy', 'limit', ...CALLS],
  insert: ['set', 'setFrom', ...CALLS],
  update: ['set', 'setFrom', ...CHANGES],
  delete: CHANGES,
  upsert: ['set', 'setFrom', 'setOnInsert', ...CHANGES],
  sql: ['params', ...CALLS],
  publish: ['body', 'id', 'headers', 'queue', 'exchange', 'routingKey', ...CALLS],
  script: ['params', ...CALLS],
  forEach: ['as', 'index', 'steps'],
};

const KINDS = Object.keys(KEYS) as Kind[];
const OPERATION_KEYS = new Set(Object.values(KEYS).flat());

/** The step's one operation, and what stands under its key. Reports the keys that do not go with it. */
export function operationOf(spec: StepSpec, place: Place): { kind: Kind; subject: string } | undefined {
  const [kind, second] = KINDS.filter((each) => spec[each] !== undefined);

  if (kind === undefined) {
    place.reportMissing(`The step "${spec.name}" needs an operation: one of ${KINDS.join(', ')}.`);
    return undefined;
  }
  if (second !== undefined) {
    place.at(second).reportKey(`A step has one operation. Give "${kind}" and "${second}" a step each.`);
    return undefined;
  }

  for (const key of OPERATION_KEYS) {
    if (spec[key] !== undefined && !KEYS[kind].includes(key)) {
      place.at(key).reportKey(`"${key}" does not go with "${kind}", which takes: ${KEYS[kind].join(', ')}.`);
    }
  }
  return { kind, subject: spec[kind] as string };
}
