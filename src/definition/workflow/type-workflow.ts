import type { CheckedType } from '../build-type.js';
import type { TypeSpec } from '../schema/type-schema.js';
import type { CheckedWorkflow } from './build-workflow.js';

/** A sequential job, or any type with a `schedule`, runs as a workflow of one task, with its history and take-over. */
export function typeWorkflow({ spec, queue, place }: CheckedType): CheckedWorkflow[] {
  const { type, description, schedule, timezone, retention } = spec;
  const isSequentialJob = spec.source === undefined && spec.commit === 'step';
  if (schedule === undefined && !isSequentialJob) return [];
  if (needsFile(spec)) {
    place.at('schedule').reportKey('This type reads a file or a message. Schedule a workflow that names its file.');
  }

  const tasks = [{ name: 'run', run: type }];
  const workflow = { workflow: type, description, schedule, timezone, retention, maxConcurrent: 1, tasks };
  return [{ spec: workflow, queue, place: place.at('schedule'), isType: true }];
}

export function needsFile({ source }: TypeSpec): boolean {
  return Object.keys(source?.fields ?? {}).length > 0 && source?.table === undefined && source?.query === undefined;
}
