import type { RunDetail, RunLink, RunTask } from '../admin/runs/find-runs.js';
import type { RunSummary } from '../store/workflows/find-runs.js';
import { cleanText } from '../values/clean-text.js';
import { table } from './output.js';

const LISTED_TEXT_LENGTH = 120;

export function listOfRuns(runs: readonly RunSummary[]): string[] {
  if (runs.length === 0) return ['No run matches.'];

  const rows = runs.map((run) => {
    const { id, workflow, status, startedBy, startedAt, reason } = run;
    return [id, workflow, status, startedBy, timeOf(startedAt), took(run), shortened(reason)];
  });
  return table(['RUN', 'WORKFLOW', 'STATUS', 'BY', 'STARTED', 'TOOK', 'REASON'], rows);
}

export function headOfRun(run: RunSummary): string[] {
  const time = run.startedAt === null ? '' : `, ${took(run)} from ${timeOf(run.startedAt)}`;
  return [`Run ${run.id} of ${run.workflow}: ${run.status}${time}`, ...(run.reason === null ? [] : [run.reason])];
}

export function tableOfTasks(tasks: readonly RunTask[]): string[] {
  const rows = tasks.map((task) => {
    const { name, status, rolledBack, startedAt, tries, successRows, failedRows, errorCode, errorMessage } = task;
    const error = [errorCode, shortened(task.skipReason ?? errorMessage)].filter(Boolean).join(' ');
    const state = rolledBack ? `${status}, rolled back` : status;
    return [name, state, timeOf(startedAt), took(task), tries, successRows, failedRows, error];
  });
  return table(['TASK', 'STATUS', 'STARTED', 'TOOK', 'TRIES', 'ROWS', 'REJECTED', 'REASON'], rows);
}

export function describeWholeRun(run: RunDetail): string[] {
  const links = table(['FROM', 'TO', 'ON', 'HELD', 'VALUE', 'CONDITION'], run.links.map(cellsOf));
  return [...headOfRun(run), '', ...tableOfTasks(run.tasks), '', ...links];
}

function cellsOf({ from, to, on, held, value, error, condition }: RunLink): unknown[] {
  return [from, to, on, held === null ? '' : held ? 'yes' : 'no', value ?? shortened(error), shortened(condition)];
}

function shortened(text: string | null | undefined): string {
  return cleanText(text?.replace(/\s+/g, ' ') ?? '', LISTED_TEXT_LENGTH);
}

function timeOf(time: string | null | undefined): string {
  return time ? new Date(time).toISOString().replace(/\.\d+/, '') : '';
}

function took({ startedAt, endedAt }: Pick<RunTask, 'startedAt' | 'endedAt'> | RunSummary): string {
  if (!startedAt) return '';

  const ms = Math.max((endedAt ? Date.parse(endedAt) : Date.now()) - Date.parse(startedAt), 0);
  return ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`;
}
