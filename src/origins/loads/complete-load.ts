import type { Config } from '../../definition/config.js';
import type { MessageType } from '../../definition/message-type.js';
import type { Database } from '../../postgres/database.js';
import { recycle } from '../rejected/recycle.js';
import type { LoadSummary } from './run-type.js';

/** Runs again the rows of one load that are still rejected, and gives how the load stands then. */
export async function completeLoad(
  db: Database,
  config: Config,
  type: MessageType,
  key: string,
  load: LoadSummary,
  signal: AbortSignal | undefined,
): Promise<LoadSummary> {
  if (load.status === 'success' || !type.rejectedRows) return load;

  const query = `select id from ${db.schema}.rejections where type = $1 and key = $2`;
  const ids = (await db.query<{ id: string }>(query, [type.name, key])).rows.map(({ id }) => id);
  const { status, loaded, rejected, reason, causes } = await recycle(db, config, type, { ids, signal });

  return { ...load, status, loaded: load.loaded + loaded, rejected, reason, causes, code: causes[0]?.code };
}
