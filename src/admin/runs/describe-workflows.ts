import { disabledTypes } from '../../store/message-types.js';
import { findLatestRuns, type RunSummary } from '../../store/workflows/find-runs.js';
import { cronSchedule } from '../../store/workflows/schedules.js';
import type { Installation } from '../installation.js';

export interface WorkflowDescription {
  readonly name: string;
  readonly description: string | null;
  /** It is a sequential job, or another type with a schedule. */
  readonly isType: boolean;
  readonly enabled: boolean;
  readonly schedule: string | null;
  readonly timezone: string;
  /** Null where it has no schedule, or is disabled. */
  readonly nextAt: string | null;
  readonly tasks: readonly string[];
  readonly variables: readonly string[];
  readonly lastRun: { readonly id: number; readonly status: RunSummary['status']; readonly at: string } | null;
}

/** All that can be started as a run, whether or not it ever has been. */
export async function describeWorkflows(installation: Installation): Promise<{ workflows: WorkflowDescription[] }> {
  const [config, db] = [await installation.config(), await installation.database()];
  const names = config.workflows.map(({ name }) => name);
  const [disabled, latest] = await Promise.all([disabledTypes(db), findLatestRuns(db, names)]);

  const workflows = config.workflows.map((workflow): WorkflowDescription => {
    const { name, description = null, isType, schedule = null, type, tasks, variables } = workflow;
    const enabled = !disabled.has(name);
    const run = latest.find((each) => each.workflow === name);

    return {
      name,
      description,
      isType,
      enabled,
      schedule,
      timezone: type.timezone,
      nextAt: schedule && enabled ? cronSchedule(name, schedule, type.timezone).next(new Date()).toISOString() : null,
      tasks: tasks.map((task) => task.name),
      variables: variables.map((variable) => variable.name),
      lastRun: run ? { id: run.id, status: run.status, at: run.startedAt ?? run.createdAt } : null,
    };
  });
  return { workflows };
}
