import { type Activity, type LiveWorker, readActivity, readWorkers } from '../../store/workers.js';
import { HEARTBEAT_MS } from '../../worker/background/heartbeat.js';
import type { Installation } from '../installation.js';

const SILENT_AFTER_MS = 4 * HEARTBEAT_MS;

export async function listWorkers(installation: Installation): Promise<{ workers: LiveWorker[] }> {
  return { workers: await readWorkers(await installation.database(), SILENT_AFTER_MS) };
}

export async function activity(
  installation: Installation,
  { hours = 1 }: { hours?: number | undefined },
): Promise<Activity> {
  return readActivity(await installation.database(), hours);
}
