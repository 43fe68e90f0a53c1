import type { MessageType } from '../../definition/message-type.js';
import { recycle } from '../../origins/rejected/recycle.js';
import { claimRecycling } from '../../store/recyclings.js';
import type { WorkerContext } from '../context.js';
import { type BackgroundWork, periodic } from './background-work.js';

/** The longest that a worker waits before it looks again whether a type is due. */
const CHECK_EVERY_MS = 10_000;

/** Recycles the types that have `recycle.every`, one at a time. The first worker to find one due does it. */
export function recycler({ db, log }: WorkerContext, types: readonly MessageType[]): BackgroundWork {
  const nextLook = new Map<MessageType, number>();

  return periodic(0, async (signal) => {
    for (const type of types) {
      const everyMs = type.recycle?.everyMs;
      if (everyMs === undefined || signal.aborted || performance.now() < (nextLook.get(type) ?? 0)) continue;
      nextLook.set(type, performance.now() + Math.min(everyMs / 10, CHECK_EVERY_MS));

      try {
        if (!(await claimRecycling(db, type.name, everyMs))) continue;

        const { loaded, rejected } = await recycle(db, type, { signal });
        if (loaded + rejected > 0) log.info({ type: type.name, loaded, rejected }, 'Recycled rejected rows');
      } catch (error) {
        // The error's text may quote a row.
        const { name, code } = error as Error & { code?: string };
        log.warn({ type: type.name, error: name, code }, 'Could not recycle. "rowgate recycle" shows why');
      }
    }
  });
}
