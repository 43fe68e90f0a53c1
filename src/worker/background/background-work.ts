import type { PollResult } from '../../store/poll.js';
import { CoalescedTask } from '../../util/coalesced-task.js';

/** What a worker does beside running messages. */
export interface BackgroundWork {
  /** Called after each poll that Postgres has answered. */
  onPoll(polled: PollResult): void;
  /** What it leaves undone stays in Postgres for the next worker. */
  stop(): Promise<void>;
}

/** @param work must not reject. Its signal aborts when the worker stops */
export function periodic(pauseMs: number, work: (signal: AbortSignal) => Promise<void>): BackgroundWork {
  const task = new CoalescedTask(work);
  return { onPoll: () => task.requestIfRested(pauseMs), stop: () => task.stop() };
}
