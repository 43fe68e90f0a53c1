import pLimit from 'p-limit';
import { VIOLATIONS } from '../../checks/pre-scan.js';
import type { Script } from '../../definition/extensions.js';
import type { HttpStep, PublishStep, ScriptStep, SqlStep } from '../../definition/step.js';
import type { Task } from '../../definition/workflow/workflow.js';
import { evaluateNamed, toObject } from '../../engine/assignments.js';
import { dropWaitingCalls } from '../../engine/call-memory.js';
import { maskedError } from '../../engine/derived-secrets.js';
import { attemptStep } from '../../engine/operations.js';
import { NOTHING, type Reply, ServiceUnavailable, type SqlOperation } from '../../engine/requests.js';
import type { RowRun } from '../../engine/row-run.js';
import type { Performed } from '../../engine/step-state.js';
import { decodeResult } from '../../executor/decode.js';
import { encodeParams } from '../../executor/encode.js';
import type { Connection } from '../../postgres/connection.js';
import { pastContention } from '../../postgres/database.js';
import { addPublications } from '../../store/outbox.js';
import type { NewRun } from '../../store/workflows/runs.js';
import type { TaskOutput, TaskState } from '../../store/workflows/task-records.js';
import { recordStates } from '../../store/workflows/task-records.js';
import { readDataTypes } from '../../target/catalog.js';
import { readParameterWriters } from '../../target/codecs/parameter-codec.js';
import { toStored } from '../../values/json/stored.js';
import { ValueError } from '../../values/value.js';
import { unlessAborted } from '../abort.js';
import type { Host, RunState } from '../run-state.js';
import { settingsOf } from '../sessions.js';
import { inThread } from './script-thread.js';
import { successOf } from './task-states.js';
import { type JobTry, tryJob } from './try-job.js';

/** The run that a `workflow` task starts. Its transactions carry the tag of that task. */
export type InnerRun = Pick<NewRun, 'workflow' | 'from'> &
  Required<Pick<NewRun, 'variables' | 'parent'>> & { readonly tag: string };

interface Try extends JobTry {
  readonly tag: string;
  /** SQL that begins each of its transactions. */
  readonly settings: string;
  /** Records the task's success in the transaction of its work. */
  record?(connection: Connection, output: TaskOutput): Promise<unknown>;
}

/** Checks make their tables ON COMMIT DROP, and a savepoint's release is no commit. */
const DROP_WORK_TABLES = `do $$
  declare work regclass;
  begin
    if to_regclass('${VIOLATIONS}') is null then return; end if;
    for work in select oid from pg_class where relnamespace = pg_my_temp_schema() and relname ^@ 'rowgate_' and relkind = 'r'
    loop execute 'drop table ' || work; end loop;
  end $$`;

/** Thrown for a job that reports its failure, so that the shared transaction undoes what the job has done. */
class FailedJob extends Error {
  constructor(readonly output: TaskOutput) {
    super(output.errorMessage);
  }
}

/** Makes one try of a task, in a transaction of its own or in the workflow's. */
export class TaskTries {
  constructor(
    private readonly state: RunState,
    private readonly runInner: (host: Host, inner: InnerRun) => Promise<void>,
  ) {}

  /** Gives the task's state if that was recorded together with its work, and otherwise what the work gave. */
  once(task: Task): Promise<TaskState | TaskOutput> {
    const { tries, workflow, host, run, scope } = this.state;
    const { db, config } = host;

    return tries.run(task, (tag, signal) => {
      const settings = settingsOf(db, tag, workflow.type.timezone);
      const context = (): Try => ({ db, config, task, runId: run.id, row: scope.row(), signal, tag, settings });
      if (['script', 'http', 'assign'].includes(task.work.kind)) return this.perform(context());

      // A deadlock is no fault of the task, so it spends no try.
      return pastContention(() =>
        task.transaction ? this.inSharedTransaction(context()) : this.inOwnTransaction(context()),
      );
    });
  }

  private async inOwnTransaction(context: Try): Promise<TaskState | TaskOutput> {
    const { states, run } = this.state;
    const { db, task, signal, settings } = context;
    let recorded: TaskState | undefined;

    const output = await this.perform({
      ...context,
      db: db.lending((work) =>
        db.withConnection((connection) => {
          signal.throwIfAborted();
          return connection.within({ settings }, work);
        }),
      ),
      record(connection, result) {
        recorded = states.draft(task.name, successOf(result));
        return recordStates(connection, run, [recorded]);
      },
    });
    return recorded ?? output;
  }

  private inSharedTransaction(context: Try): Promise<TaskOutput> {
    const { states, shared } = this.state;
    const { task, signal, settings } = context;

    const work = async (connection: Connection) => {
      const lock = pLimit(1);
      const db = context.db.lending((use) =>
        lock(() => {
          signal.throwIfAborted();
          return connection.within({ settings, beforeRelease: DROP_WORK_TABLES }, use);
        }),
      );

      const restoreSettings = 'step' in task.work ? undefined : await noteSettings(connection);
      const output = await this.perform({ ...context, db });
      if (output.errorMessage !== undefined) throw new FailedJob(output);
      await restoreSettings?.();

      // Where the transaction is done again, later tasks must read the keys that were generated this time.
      if (states.get(task.name).status === 'SUCCEEDED') states.change(task.name, { result: output.result });
      return output;
    };

    return shared.add(work).catch((error: unknown) => {
      if (error instanceof FailedJob) return { ...error.output, successRows: 0 };
      throw error;
    });
  }

  /** Does the task's work. It has failed if this throws, or gives an `errorMessage`. */
  private perform(context: Try): Promise<TaskOutput> {
    return this.performWork(context).catch((error: unknown) => {
      throw maskedError(context.row, error);
    });
  }

  private async performWork(context: Try): Promise<TaskOutput> {
    const { row, task, config, signal, tag } = context;
    const { work } = task;

    switch (work.kind) {
      case 'sql':
      case 'publish':
        return performStatement(context, work.step);
      case 'script': {
        const script: Script = work.inThread
          ? inThread(config.dir, work.step.scriptName, signal)
          : (params, call) => unlessAborted(signal, () => work.step.script(params, { ...call, signal }));
        return performCall(context, { ...work.step, script });
      }
      case 'http':
        return performCall(context, work.step);
      case 'assign':
        return { assigned: toStored(toObject(evaluateNamed(row, work.values))) };
      case 'workflow': {
        const variables = toObject(evaluateNamed(row, work.set));
        const parent = { id: context.runId, task: task.name };
        await this.runInner(
          { ...this.state.host, signal },
          { workflow: work.name, from: work.from, variables, parent, tag },
        );
        return {};
      }
      default:
        return tryJob(context, work);
    }
  }
}

/** On the task's connections a transaction is its own, or else a savepoint in the workflow's. See `TransactionScope`. */
function performStatement(context: Try, step: SqlStep | PublishStep): Promise<TaskOutput> {
  const { db, row, signal, settings, record } = context;

  return db.transaction(async (connection) => {
    const performed = await performStep(row, step, (operation) =>
      runSql(connection, operation, row.program.type.timezone),
    );
    if (performed.publication) await addPublications(connection, [performed.publication]);
    signal.throwIfAborted();

    const output = outputOf(performed);
    if (record) await Promise.all([connection.resetSession(settings), record(connection, output)]);
    return output;
  });
}

/** The statement is not planned beforehand, since an earlier task may create its tables. Only its first row is kept. */
async function runSql(connection: Connection, { step, params }: SqlOperation, timezone: string): Promise<Reply> {
  const writers = params.length > 0 ? await readParameterWriters(connection, step, timezone) : [];
  const result = await connection.execute(
    { name: '', text: step.text, keepsFirstRow: true },
    encodeParams(step, writers, params),
  );

  const oids = result.fields.map(({ dataTypeID }) => dataTypeID);
  const types = result.rows.length > 0 ? await readDataTypes(connection, oids) : [];
  const rows = decodeResult(result, new Map(types.map(({ oid, type }) => [oid, type])), timezone);
  return { rows, count: result.rowCount ?? 1, handles: [], wrote: true };
}

/** A call that is still waiting for its turn when the try ends is never made. */
async function performCall({ row, signal }: Try, step: ScriptStep | HttpStep): Promise<TaskOutput> {
  try {
    return outputOf(await unlessAborted(signal, () => performStep(row, step)));
  } catch (error) {
    throw error instanceof ServiceUnavailable ? new ValueError(error.message, error.code) : error;
  } finally {
    dropWaitingCalls(row.input.source);
  }
}

/** Has the engine perform a task's step. Its Failure is thrown. */
async function performStep(
  row: RowRun,
  step: SqlStep | PublishStep | ScriptStep | HttpStep,
  runSql?: (operation: SqlOperation) => Promise<Reply>,
): Promise<Performed> {
  const flow = attemptStep(row, step);

  for (let next = flow.next(NOTHING); ; ) {
    if (next.done) return next.value;

    const request = next.value;
    if (request.kind === 'wait') await request.until;
    next = flow.next(request.kind === 'sql' && runSql ? await runSql(request) : NOTHING);
  }
}

function outputOf({ state: { rowCount, rows } }: Performed): TaskOutput {
  return { successRows: rowCount, result: rows[0] && toStored(rows[0]) };
}

/** A job sets timeouts and the planner's switches for its transactions, and they would outlast its savepoints. */
async function noteSettings(connection: Connection): Promise<() => Promise<unknown>> {
  const { rows } = await connection.query<{ settings: string }>(
    `select json_object_agg(name, current_setting(name))::text as settings from pg_settings where context = 'user'`,
  );
  const restore = 'select set_config(key, value, true) from json_each_text($1) where current_setting(key) <> value';
  return () => connection.query(restore, [rows[0]?.settings]);
}
