import { checkWork } from '../../checks/flow-checks.js';
import type { MessageType } from '../../definition/message-type.js';
import { resultOf } from '../../engine/job-result.js';
import type { RowRun } from '../../engine/row-run.js';
import type { Session } from '../../executor/session.js';
import type { ExitStatus } from '../../formula/formula.js';
import type { Part } from '../../pipeline/origin.js';
import { Pipeline } from '../../pipeline/pipeline.js';
import type { Database } from '../../postgres/database.js';
import { storable } from '../../store/row-records.js';
import { incomingOf, type MessageOptions } from '../messages/incoming.js';
import type { Job } from '../messages/job.js';
import { prepareJob, rowsToRun } from '../messages/job.js';
import { type RowTrace, traceOfRow } from './row-trace.js';
import { StepWatcher } from './step-watcher.js';

/** What a message would do. It is plain JSON, with sensitive values masked. */
export interface Trace {
  readonly type: string;
  readonly status: ExitStatus;
  /** Null for a job that reached its end with no rejected row. */
  readonly reason: string | null;
  readonly rows: readonly RowTrace[];
}

/**
 * Runs a message as if it were new, in a transaction that is rolled back. Its scripts and hooks do run, and sequences
 * move on. Throws `DefinitionError` if the type does not fit the database.
 */
export async function traceMessage(
  db: Database,
  type: MessageType,
  body: Buffer,
  options: MessageOptions = {},
): Promise<Trace> {
  const job = prepareJob(type, incomingOf(body, { ...options, name: options.name ?? type.name }));

  const pipeline = new Pipeline(db, type);
  await pipeline.prepare();

  const inputs = rowsToRun(type, job, undefined);
  if (typeof inputs === 'string') return { type: type.name, status: 'failed', reason: inputs, rows: [] };

  const watcher = new StepWatcher();
  let rows: readonly RowRun[] = [];
  const open = (session: Session, jobs: readonly Job[]): Part<Job> => ({
    claim: async () => ({
      ...(await checkWork(session, [inputs.map((input) => ({ ...input, watcher }))])),
      withSavepoints: true,
    }),
    record: async () => 'rollback',
    ended({ ran }) {
      rows = ran.flat();
      return jobs;
    },
  });
  await pipeline.run({ itemsAre: 'jobs', waitsForRows: true, open }, [job]);

  const { status, reason, row } = resultOf(rows);
  return {
    type: type.name,
    status,
    reason: storable(type, row, reason) || null,
    rows: rows.map((each) => traceOfRow(each, watcher.visitsOf(each))),
  };
}
