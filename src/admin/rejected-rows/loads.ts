import { typeNamed } from '../../definition/type-named.js';
import { type LoadSummary, type RunOptions, runType } from '../../origins/loads/run-type.js';
import { type RecycleSummary, recycle } from '../../origins/rejected/recycle.js';
import type { Database } from '../../postgres/database.js';
import { audit, auditItems } from '../../store/audit.js';
import { forgetLoadedKeys } from '../../store/loaded-keys.js';
import { migrate } from '../../store/migrate.js';
import { listedRows, rejectedValues } from '../../store/rejections/selection.js';
import type { Installation } from '../installation.js';

/** `file` is a path on the machine that performs this, so it is for the command line only. */
export async function runLoad(
  installation: Installation,
  { type, ...options }: Omit<RunOptions, 'signal'> & { readonly type: string },
): Promise<LoadSummary> {
  const config = await installation.config();
  const named = typeNamed(config, type);
  const db = await migrated(installation);
  const summary = await runType(db, config, named, options);

  // There may be no worker to do it.
  await forgetLoadedKeys(db, db.schema, named.name);
  return summary;
}

export interface RecycleRequest {
  readonly type: string;
  readonly ids?: readonly string[] | undefined;
  /** As the list of these rows gave it. No other row is then run. */
  readonly shown?: string | undefined;
}

export async function recycleRejected(
  installation: Installation,
  { type, ids, shown }: RecycleRequest,
): Promise<RecycleSummary> {
  const config = await installation.config();
  const named = typeNamed(config, type);
  const db = await migrated(installation);

  const values = await rejectedValues(installation, { type, ids });
  const listed = (shown ?? ids) === undefined ? undefined : (await listedRows(db, db.schema, values, shown)).rows;
  const summary = await recycle(db, named, { ids: listed?.map(({ id }) => id) });

  const { loaded, rejected } = summary;
  const event = { action: 'recycle', type, affected: loaded, detail: { ids, rejected } } as const;
  if (loaded + rejected > 0) await auditItems(db, db.schema, await audit(installation, db, event), listed ?? []);
  return summary;
}

/** These operations may be all that ever runs, with no worker to make the schema. */
async function migrated(installation: Installation): Promise<Database> {
  const db = await installation.database();
  await migrate(db);
  return db;
}
