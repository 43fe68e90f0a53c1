import { setTimeout as sleep } from 'node:timers/promises';
import type { Workflow } from '../../definition/workflow/workflow.js';
import { errorText } from '../../errors/error-text.js';
import { ValueError } from '../../values/value.js';
import { addRun, freeRuns, type RunEnd, takeRun } from '../run-store.js';
import type { InnerRun } from '../tasks/task-tries.js';
import { givenValues } from './given-values.js';
import { holdRun } from './hold-run.js';
import { reopenRun } from './reopen-run.js';
import type { Host } from './run-state.js';
import { RunInterrupted } from './stops.js';

const WAIT_MS = 250;

/** Goes on with a run that nobody holds. Undefined if it could not be taken. */
export async function adoptRun(host: Host, workflow: Workflow, id: number): Promise<RunEnd | undefined> {
  const run = await takeRun(host.db, workflow, id, false);
  return run && holdRun(host, workflow, run, { runInner });
}

/** Sees a run to its end: here, once it can be taken, unless another process gets there first. */
export async function finishRun(host: Host, workflow: Workflow, id: number, tag?: string): Promise<RunEnd> {
  const { db, signal } = host;

  for (;;) {
    const run = await takeRun(db, workflow, id, true);
    if (run) return holdRun(host, workflow, run, { runInner, tag });

    if (signal.aborted && !(signal.reason instanceof RunInterrupted)) await withdraw(host, id);
    const end = await endOf(host, id);
    if (end) return end;
    signal.throwIfAborted();

    // It may be waiting for a run whose process has died, with no worker there to take that over.
    const ahead = (await freeRuns(db, [workflow.name])).get(workflow.name);
    const isInTheWay = ahead !== undefined && ahead !== id && workflow.variables.some(({ persistent }) => persistent);
    if (!(isInTheWay && (await adoptRun(host, workflow, ahead)))) await sleep(WAIT_MS);
  }
}

async function withdraw({ db, signal }: Host, id: number): Promise<void> {
  await db.query(
    `update ${db.schema}.workflow_runs set status = 'FAILED', reason = $2, ended_at = now()
     where id = $1 and status = 'WAITING'`,
    [id, errorText(signal.reason)],
  );
}

async function endOf({ db }: Host, id: number): Promise<RunEnd | undefined> {
  const query = `select status, reason from ${db.schema}.workflow_runs where id = $1 and ended_at is not null`;
  return (await db.query<RunEnd>(query, [id])).rows[0];
}

/** A task has one inner run. Another try of the task resumes it. */
async function runInner(host: Host, { tag, ...inner }: InnerRun): Promise<void> {
  const { db, config } = host;
  const workflow = config.workflows.find(({ name }) => name === inner.workflow) as Workflow;
  const variables = givenValues(workflow, inner.variables);

  const { rows } = await db.query<{ id: string }>(
    `select id from ${db.schema}.workflow_runs where parent_id = $1 and parent_task = $2`,
    [inner.parent.id, inner.parent.task],
  );
  const id = rows[0] ? Number(rows[0].id) : await addRun(db, db.schema, { ...inner, variables, startedBy: 'workflow' });
  if (rows[0]) await db.transaction((transaction) => reopenRun(transaction, db.schema, workflow, id, false));

  const { status, reason } = await finishRun(host, workflow, id, tag);
  if (status === 'FAILED') throw new ValueError(`Run ${id} of "${workflow.name}" failed. ${reason}`);
}
