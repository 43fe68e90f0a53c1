import { runCheck } from '../../checks/run-check.js';
import type { Config } from '../../definition/config.js';
import { checkNamed, typeNamed } from '../../definition/config.js';
import type { Task, TaskWork } from '../../definition/workflow/workflow.js';
import type { RowRun } from '../../engine/row-run.js';
import { OtherFile } from '../../origins/loads/load-cursor.js';
import type { LoadSummary } from '../../origins/loads/run-type.js';
import { runType } from '../../origins/loads/run-type.js';
import { recycle } from '../../origins/rejected/recycle.js';
import type { Database } from '../../postgres/database.js';
import type { TaskOutput } from '../../store/workflows/task-records.js';
import { storableText } from './task-states.js';

type JobWork = Extract<TaskWork, { kind: 'run' | 'recycle' | 'check' }>;

const FILE_CHANGED =
  'The file has changed since this run began to load it. Put the old file back and mend its rows with ' +
  '`rowgate rejected edit`, or start a new run, which loads the whole file again.';

export interface JobTry {
  readonly db: Database;
  readonly config: Config;
  readonly task: Task;
  readonly runId: number;
  readonly row: RowRun;
  readonly signal: AbortSignal;
}

type JobSummary = Pick<LoadSummary, 'status' | 'loaded' | 'rejected' | 'reason' | 'code'>;

/** A task that does what the command of the same name does, and fails where that exits with 1. */
export async function tryJob(context: JobTry, work: JobWork): Promise<TaskOutput> {
  const { status, loaded, rejected, reason = 'It failed.', code } = await runJob(context, work);
  const counts = { successRows: loaded, failedRows: rejected };

  // A job that is stopped only says so in its summary.
  context.signal.throwIfAborted();
  return status === 'success' ? counts : { ...counts, errorCode: code, errorMessage: storableText(reason) };
}

async function runJob({ db, config, row, runId, task, signal }: JobTry, work: JobWork): Promise<JobSummary> {
  if (work.kind === 'check') {
    const { rejected, table } = await runCheck(db, checkNamed(config, work.name), { remove: work.remove });
    const reason = `The check "${work.name}" rejected ${rejected} of the rows of ${table}.`;
    return { status: rejected > 0 ? 'failed' : 'success', loaded: 0, rejected, reason };
  }

  const type = typeNamed(config, work.name);
  if (work.kind === 'recycle') return recycle(db, type, { signal });

  // With the same id, every try of the task goes on with one load.
  const id = loadIdOf(runId, task);
  const options = { file: work.file?.evaluate(row), from: work.from, id, completes: true, signal };

  return runType(db, config, type, options).catch((error: unknown) => {
    throw error instanceof OtherFile ? new Error(FILE_CHANGED) : error;
  });
}

export function loadIdOf(runId: number, task: Task): string {
  return `run ${runId} ${task.name}`;
}
