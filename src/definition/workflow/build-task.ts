import type { Names } from '../../formula/names.js';
import type { BuildContext } from '../build-context.js';
import type { Place } from '../document/place.js';
import { unknownName } from '../document/problems.js';
import { conditionAt } from '../formula-at.js';
import type { TaskSpec } from '../schema/workflow-schema.js';
import { extensionAt } from '../steps/call-operations.js';
import { retryOf } from '../steps/step-builder.js';
import { buildWork } from './build-work.js';
import { type Link, START, type Task } from './workflow.js';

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
