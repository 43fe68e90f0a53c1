import { bindCheck } from '../../checks/bind-check.js';
import { type CheckResult, runCheck } from '../../checks/run-check.js';
import { Summary } from '../../checks/summary.js';
import type { Config } from '../../definition/config.js';
import type { MessageType } from '../../definition/message-type.js';
import { UsageError } from '../../errors/usage-error.js';
import { Pipeline } from '../../pipeline/pipeline.js';
import type { Database } from '../../postgres/database.js';
import { type CheckCount, saveCheckRun } from '../../store/check-runs.js';
import { LoadRecord } from '../../store/loads/load-record.js';
import { Rejections } from '../../store/rejections/rejections.js';
import { unknownName } from '../../values/nearest.js';
import { type RecycleSummary, recycle } from '../rejected/recycle.js';
import { loadInfo, refreshRecycleKeys } from '../rejected/rejected-input.js';
import type { Cause } from './causes.js';
import { CheckRunner } from './check-runner.js';
import { CopiedSource } from './copied-source.js';
import { Load } from './load.js';
import type { LoadProgress } from './load-cursor.js';
import { FileSource, oneEmptyRow, type RowSource, requireFile, sourceName } from './row-source.js';
import { SourceTable } from './source-table.js';

export interface RunOptions {
  /** With none, the rows come from the type's table or query. A type with no source runs once. */
  readonly file?: string | undefined;
  /** A run with the id of an earlier one goes on where that stopped. */
  readonly id?: string | undefined;
  /** The name or number of the top-level step that rows begin at. */
  readonly from?: string | undefined;
  /** Where the load of this id is complete already, its rejected rows run again, and then all that follows a load. */
  readonly completes?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: LoadProgress & { readonly id: string }) => void) | undefined;
}

export interface LoadSummary {
  readonly status: 'success' | 'failed';
  readonly id: string;
  /** These two count the whole load, with what earlier runs of the same id did. */
  readonly loaded: number;
  readonly rejected: number;
  /** Why it failed, or what ended it early. */
  readonly reason?: string | undefined;
  /** The SQLSTATE of the reason, if it has one. */
  readonly code?: string | undefined;
  /** How the load ended. One that `stopped` can go on, and one that was `refused` loaded nothing. */
  readonly ending: 'complete' | 'stopped' | 'refused' | 'repeated';
  /** The rows that an earlier run of the same id had dealt with. */
  readonly resumedAfter: number;
  /** Rows of the source table that changed during the run, and were left alone. */
  readonly skipped: number;
  readonly causes: readonly Cause[];
  readonly checks: readonly CheckCount[];
  readonly recycled?: RecycleSummary | undefined;
  readonly afterLoad: readonly CheckResult[];
}

/** Runs a file, a table or a query as one job with no broker, then what the type wants after a run. */
export async function runType(
  db: Database,
  config: Config,
  type: MessageType,
  options: RunOptions = {},
): Promise<LoadSummary> {
  const staticChecks = config.checks.filter(({ name }) => type.afterLoad.includes(name));
  for (const check of staticChecks) await bindCheck(db, check);

  const { summary: ran, key } = await runLoad(db, type, options);
  const isCompleting = ran.ending === 'repeated' && options.completes;
  if (ran.ending !== 'complete' && !isCompleting) return ran;

  let summary = ran;
  if (isCompleting && ran.status !== 'success' && type.rejectedRows) {
    const ids = await new Rejections(db, type.name).idsOf(key);
    const { status, loaded, rejected, reason, causes } = await recycle(db, type, { ids, signal: options.signal });
    summary = { ...ran, status, loaded: ran.loaded + loaded, rejected, reason, causes, code: causes[0]?.code };
  }

  const recycled = type.recycle && (await recycle(db, type, { exceptKey: key, signal: options.signal }));
  const afterLoad: CheckResult[] = [];
  for (const check of staticChecks) afterLoad.push(await runCheck(db, check));

  const broken = afterLoad.find(({ rejected }) => rejected > 0);
  const problem = recycled?.reason ?? (broken && `The static check "${broken.check}" found ${broken.rejected} rows.`);
  const failsAfterLoad = summary.status === 'success' && problem !== undefined;
  return { ...summary, ...(failsAfterLoad && { status: 'failed', reason: problem }), recycled, afterLoad };
}

async function runLoad(db: Database, type: MessageType, options: RunOptions) {
  const { file, signal } = options;
  if (file !== undefined) await requireFile(file);
  else if (!type.sqlSource && type.source.fields.length > 0) {
    throw new UsageError(`The type "${type.name}" has no source.table or source.query, so it needs a file.`);
  }

  const firstStep = firstStepOf(type, options.from);
  const pipeline = new Pipeline(db, type, firstStep);
  await pipeline.prepare();
  const table = file === undefined ? await SourceTable.open(db, type) : undefined;
  await refreshRecycleKeys(db, type);

  const record = await LoadRecord.open(db, type, options.id, sourceName(type, file), firstStep);
  const { id, stored } = record;
  const isRepeat = stored.status === 'complete';
  const message = loadInfo(type, id, stored.source, stored.attempts);

  let source: RowSource = file === undefined ? oneEmptyRow(type, message) : new FileSource(type, file, message);
  if (file === undefined && type.sqlSource && !isRepeat) {
    const copied = new CopiedSource(type, record, message);
    await copied.copy(db, table, stored.reached > 0 || (await record.isMidRow()));
    source = copied;
  }

  const load = new Load({ pipeline, record, checks: new CheckRunner(pipeline), table }, source, {
    fingerprints: file !== undefined,
    signal,
    onProgress: (progress) => options.onProgress?.({ ...progress, id }),
  });

  if (isRepeat && file !== undefined && stored.reason === null) await load.verify();
  if (!isRepeat) await record.restart();
  const ending = isRepeat ? undefined : await load.run();
  if (ending?.status !== 'stopped') await record.dropCopy();

  const { reached, loaded, rejected } = load.cursor.state;
  const causes = load.cursor.causes.list();
  const isEarly = ending !== undefined && ending.status !== 'complete';
  const failed = isEarly || (rejected > 0 && !ending?.succeeded);
  const rejection = `${rejected} ${rejected === 1 ? 'row was' : 'rows were'} rejected${causes[0] ? `: ${causes[0].message}` : '.'}`;

  const summary: LoadSummary = {
    status: failed ? 'failed' : 'success',
    id,
    loaded,
    rejected,
    reason: ending?.reason ?? (failed ? rejection : undefined),
    code: ending?.row?.jobEnd?.code ?? causes[0]?.code,
    ending: ending?.status ?? 'repeated',
    resumedAfter: stored.reached,
    skipped: Math.max(reached - loaded - rejected, 0),
    causes,
    checks: isRepeat ? [] : await summarize(db, type, record),
    afterLoad: [],
  };
  return { summary, key: record.key };
}

/** Makes this load the one that `check_summary` shows. */
async function summarize(db: Database, type: MessageType, record: LoadRecord): Promise<CheckCount[]> {
  const summary = new Summary(type.checks);
  summary.merge(await record.violationCounts());
  await saveCheckRun(db, type.name, 'flow', summary.counts);
  return summary.counts;
}

function firstStepOf({ steps }: MessageType, from: string | undefined): number | undefined {
  if (from === undefined) return undefined;

  const names = steps.map(({ name }) => name);
  const index = names.includes(from) ? names.indexOf(from) : Number(from) - 1;
  if (steps[index]) return index;
  throw new UsageError(unknownName('step', from, names));
}
