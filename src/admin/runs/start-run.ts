import type { Config } from '../../definition/config.js';
import type { Workflow } from '../../definition/workflow/workflow.js';
import { Conflict, NotFound, UsageError } from '../../errors/usage-error.js';
import type { Database } from '../../postgres/database.js';
import { audit } from '../../store/audit.js';
import { disabledTypes } from '../../store/message-types.js';
import { migrate } from '../../store/migrate.js';
import { addRun, type RunEnd, reopenRun } from '../../store/workflows/runs.js';
import { unknownName } from '../../values/nearest.js';
import { ValueError, type ValueObject } from '../../values/value.js';
import { givenValues } from '../../workflow/run-scope.js';
import { finishRun } from '../../workflow/run-workflow.js';
import type { Installation } from '../installation.js';
import { runNumbered } from './find-runs.js';

interface Reserving {
  /** The caller is about to run it. Otherwise a worker does. */
  readonly reserved?: boolean | undefined;
}

export interface StartRequest extends Reserving {
  readonly workflow: string;
  readonly from?: string | undefined;
  readonly set?: Readonly<Record<string, string>> | undefined;
}

function workflowNamed({ workflows }: Config, name: string): Workflow {
  const workflow = workflows.find((candidate) => candidate.name === name);
  if (workflow) return workflow;

  const names = workflows.map((candidate) => candidate.name);
  throw new NotFound(unknownName('workflow', name, names));
}

export async function startRun(installation: Installation, request: StartRequest): Promise<{ id: number }> {
  const { from, reserved } = request;
  const workflow = workflowNamed(await installation.config(), request.workflow);

  const tasks = workflow.tasks.map(({ name }) => name);
  if (from !== undefined && !tasks.includes(from)) throw new UsageError(unknownName('task', from, tasks));
  const variables = checkedValues(workflow, request.set ?? {});

  const db = await installation.database();
  await migrate(db);
  await refuseIfDisabled(db, workflow);

  return db.transaction(async (transaction) => {
    const type = workflow.name;
    const id = await addRun(transaction, {
      workflow: type,
      startedBy: installation.caller ? 'request' : 'command',
      from,
      variables,
      reserved,
    });

    const detail = { run: id, from, set: request.set && Object.keys(variables) };
    await audit(installation, transaction, { action: 'start run', type, detail });
    return { id };
  });
}

async function refuseIfDisabled(db: Database, { name }: Workflow): Promise<void> {
  if (!(await disabledTypes(db)).has(name)) return;
  throw new Conflict(`"${name}" is disabled. Enable it first: rowgate enable ${name}`);
}

function checkedValues(workflow: Workflow, given: ValueObject): ValueObject {
  try {
    return givenValues(workflow, given);
  } catch (error) {
    throw error instanceof ValueError ? new UsageError(error.message) : error;
  }
}

/** Queues a failed run again. It repeats what failed or was undone, and nothing that has committed. */
export async function resumeRun(
  installation: Installation,
  { id, reserved = false }: Reserving & { readonly id: number },
): Promise<{ id: number; workflow: string }> {
  const db = await installation.database();
  const run = await runNumbered(db, id);
  if (run.parentId !== null) throw new UsageError(`Run ${id} is part of run ${run.parentId}. Resume that one.`);

  if (run.status === 'SUCCEEDED') throw new UsageError(`Run ${id} has succeeded, so there is nothing to resume.`);
  const workflow = workflowNamed(await installation.config(), run.workflow);
  await refuseIfDisabled(db, workflow);

  await db.transaction(async (transaction) => {
    if (!(await reopenRun(transaction, workflow, id, reserved))) return;
    await audit(installation, transaction, { action: 'resume run', type: workflow.name, detail: { run: id } });
  });
  return { id, workflow: run.workflow };
}

/** Sees a run to its end in this process. It is for the command line only. */
export async function holdRunHere(
  installation: Installation,
  { id, signal }: { readonly id: number; readonly signal: AbortSignal },
): Promise<RunEnd> {
  const [config, db] = [await installation.config(), await installation.database()];
  const workflow = workflowNamed(config, (await runNumbered(db, id)).workflow);

  return finishRun({ db, config, signal }, workflow, id);
}
