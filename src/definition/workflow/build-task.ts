import type { Names } from '../../formula/names.js';
import { unknownName } from '../../values/nearest.js';
import type { BuildContext } from '../config.js';
import type { Place } from '../document/place.js';
import { conditionAt, namedAt, templateAt, valueAt } from '../formula-at.js';
import type { TaskSpec } from '../schema/workflow-schema.js';
import type { Named, Step } from '../step.js';
import { extensionAt } from '../steps/call-operations.js';
import { chooseOperation, TASK_KEYS } from '../steps/operation-kind.js';
import { retryOf, StepBuilder } from '../steps/step-builder.js';
import { type Link, START, type Task, type TaskWork } from './workflow.js';

/** Undefined where a problem was reported that leaves no task. */
export function buildTask(spec: TaskSpec, place: Place, names: Names, context: BuildContext): Task | undefined {
  const work = buildWork(spec, place, names, context);
  const task = {
    name: spec.name,
    slot: names.steps?.get(spec.name)?.slot ?? 0,
    description: spec.description,
    after: buildLinks(spec, place.at('after'), names),
    join: spec.join ?? 'all',
    when: spec.when === undefined ? undefined : conditionAt(spec.when, place.at('when'), names),
    before: extensionAt('script', spec.before, context.extensions.scripts, place.at('before')),
    retry: retryOf(spec.retry ?? { attempts: 1 }),
    timeoutMs: spec.timeout,
    transaction: transactionOf(spec, place.at('transaction')),
    failWorkflow: spec.failWorkflow ?? false,
  };
  return work && { ...task, work };
}

function buildLinks({ name: to, after = [START] }: TaskSpec, place: Place, names: Names): Link[] {
  return after.map((written, index) => {
    const at = place.at(index);
    const spec = typeof written === 'string' ? { task: written } : written;
    const { task: from, on = 'success' } = spec;

    if (from !== START && !names.steps?.has(from)) {
      at.at('task').report(unknownName('task', from, [START, ...(names.steps?.keys() ?? [])]));
    }
    if (from === START && on === 'failure') at.at('on').report(`"${START}" cannot fail, so this link never holds.`);

    return { from, to, on, condition: spec.if === undefined ? undefined : conditionAt(spec.if, at.at('if'), names) };
  });
}

function transactionOf({ transaction = {}, workflow }: TaskSpec, place: Place): Task['transaction'] {
  const { join, commitOnSuccess = false, rollbackOnFailure = false } = transaction;

  if (!join && (commitOnSuccess || rollbackOnFailure)) {
    place.reportMissing("Only a task in the workflow's transaction can end it. Add join: true.");
  }
  if (join && workflow !== undefined) {
    place.at('join').reportKey('Another workflow has a transaction of its own, and cannot join this one.');
  }
  return join ? { commitOnSuccess, rollbackOnFailure } : undefined;
}

/** What a task does. The names of other definitions are checked once all are built. */
function buildWork(spec: TaskSpec, place: Place, names: Names, context: BuildContext): TaskWork | undefined {
  const kind = chooseOperation('task', TASK_KEYS, spec, place);
  const { from } = spec;

  switch (kind) {
    case undefined:
      return undefined;
    case 'assign':
      return { kind, values: assignments(spec, place.at('assign'), names) };
    case 'run': {
      const file = spec.file === undefined ? undefined : templateAt(spec.file, place.at('file'), names);
      return { kind, name: spec.run as string, file, from };
    }
    case 'check':
      return { kind, name: spec.check as string, remove: spec.remove ?? false };
    case 'recycle':
      return { kind, name: spec.recycle as string };
    case 'workflow':
      return { kind, name: spec.workflow as string, set: namedAt(valueAt, spec.set, place.at('set'), names), from };
    default:
      return stepWork(kind, spec, place, names, context);
  }
}

function assignments({ assign }: TaskSpec, place: Place, names: Names): Named[] {
  for (const [name, , at] of place.entries(assign)) {
    if (names.variables?.has(name)) continue;
    at.reportKey(`${unknownName('variable', name, names.variables?.keys() ?? [])} Declare it under "variables".`);
  }
  return namedAt(valueAt, assign, place, names);
}

function stepWork(
  kind: 'sql' | 'publish' | 'script' | 'http',
  spec: TaskSpec,
  place: Place,
  names: Names,
  context: BuildContext,
): TaskWork | undefined {
  const keys = Object.fromEntries([kind, ...TASK_KEYS[kind]].map((key) => [key, spec[key]]));
  const built = new StepBuilder(context, false).single({ ...keys, name: spec.name }, place, names);
  if (!built) return undefined;

  const slot = names.steps?.get(spec.name)?.slot ?? 0;
  // Its first row is the task's `Result`.
  const step: Step = { ...built, slot, use: { read: true, columns: 'all', allRows: false } };

  return step.kind === 'script'
    ? { kind: 'script', step, inThread: spec.thread === 'worker' }
    : ({ kind, step } as TaskWork);
}
