import type { Place } from '../document/place.js';
import type { StepSpec } from '../schema/step-schema.js';
import type { TaskSpec } from '../schema/workflow-schema.js';
import type { Step } from '../step.js';
import type { TaskWork } from '../workflow/workflow.js';

const CALLS = ['retry', 'before', 'after', 'independent'] as const;
const PUBLISHES = ['body', 'id', 'headers', 'queue', 'exchange', 'routingKey', 'connection', 'path'] as const;
const CHANGES = ['match', 'onlyIf', 'multiple', ...CALLS] as const;

/** The keys that each operation takes, beside those that every step does. */
export const STEP_KEYS = {
  seek: ['match', 'orderBy', 'limit', 'connection', ...CALLS],
  insert: ['set', 'setFrom', ...CALLS],
  update: ['set', 'setFrom', ...CHANGES],
  delete: CHANGES,
  upsert: ['set', 'setFrom', 'setOnInsert', ...CHANGES],
  sql: ['params', ...CALLS],
  publish: [...PUBLISHES, ...CALLS],
  script: ['params', 'concurrency', 'rate', ...CALLS],
  http: ['method', 'path', 'query', 'headers', 'body', ...CALLS],
  forEach: ['as', 'index', 'steps'],
  use: ['params'],
} as const satisfies Record<Exclude<Step['kind'], 'remoteSeek'>, readonly (keyof StepSpec)[]>;

/** The keys that each kind of task takes, beside those that every task does. */
export const TASK_KEYS = {
  run: ['file', 'from'],
  sql: ['params'],
  check: ['remove'],
  recycle: [],
  publish: PUBLISHES,
  script: ['params', 'thread', 'concurrency', 'rate'],
  http: ['method', 'path', 'query', 'headers', 'body'],
  assign: [],
  workflow: ['set', 'from'],
} as const satisfies Record<TaskWork['kind'], readonly (keyof TaskSpec)[]>;

/** The one operation of a step or a task. Reports the keys that do not go with it. */
export function chooseOperation<Spec extends { readonly name: string }, Chosen extends keyof Spec & string>(
  what: 'step' | 'task',
  keysByKind: Readonly<Record<Chosen, readonly (keyof Spec & string)[]>>,
  spec: Spec,
  place: Place,
): Chosen | undefined {
  const kinds = Object.keys(keysByKind) as Chosen[];
  const [kind, second] = kinds.filter((each) => spec[each] !== undefined);

  if (kind === undefined) {
    place.reportMissing(`The ${what} "${spec.name}" needs an operation: one of ${kinds.join(', ')}.`);
    return undefined;
  }
  if (second !== undefined) {
    place.at(second).reportKey(`A ${what} has one operation. Give "${kind}" and "${second}" a ${what} each.`);
    return undefined;
  }

  const own = keysByKind[kind];
  const takes = own.length > 0 ? `, which takes: ${own.join(', ')}` : '';
  for (const key of kinds.flatMap((each) => keysByKind[each])) {
    if (spec[key] !== undefined && !own.includes(key)) {
      place.at(key).reportKey(`"${key}" does not go with "${kind}"${takes}.`);
    }
  }
  return kind;
}
