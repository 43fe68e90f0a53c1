import { errorText } from '../../errors/error-text.js';
import { purgeExpired, type Retained } from '../../store/retention.js';
import type { WorkerContext } from '../context.js';
import { type BackgroundWork, periodic } from './background-work.js';

const LONGEST_PAUSE_MS = 30_000;

/** Applies the retention now and then. A failure makes no worker unready, since messages still move. */
export function housekeeping({ db, log }: WorkerContext, types: readonly Retained[]): BackgroundWork {
  const pauses = types.map(({ retentionMs, keepBodyMs }) => (keepBodyMs || retentionMs) / 2);

  return periodic(Math.min(LONGEST_PAUSE_MS, ...pauses), async (signal) => {
    try {
      const purged = await purgeExpired(db, types, signal);
      if (purged > 0) log.debug({ purged }, 'Purged what is past its retention');
    } catch (error) {
      log.warn({ reason: errorText(error) }, 'What is past its retention could not be purged');
    }
  });
}
