import type { Logger } from 'pino';
import type { Recorded } from '../../origins/messages/job-results.js';
import type { Settlement } from '../../origins/messages/settlement.js';
import type { Entry } from './entry.js';

/** Tells the broker what became of a committed batch. Returns the entries that have yet to run. */
export function settle(batch: readonly Entry[], settlements: readonly Settlement[], log: Logger): Entry[] {
  const unfinished: Entry[] = [];

  batch.forEach((entry, index) => {
    const settlement = settlements[index] as Settlement;

    switch (settlement.kind) {
      case 'succeeded':
      case 'duplicate':
      case 'stored':
        entry.delivery?.ack();
        break;
      case 'retry':
        if (settlement.stored) entry.delivery?.ack();
        else entry.delivery?.retry(settlement.delayMs, entry.job.mark);
        break;
      case 'dead':
        entry.delivery?.dead(settlement.reason);
        log.warn({ step: settlement.step, code: settlement.code }, 'A message became a dead letter');
        break;
      case 'disabled':
      case 'postponed':
        entry.waitsForLock = 'waitMs' in settlement;
        unfinished.push(entry);
        return;
    }
    entry.forgetJob();
  });

  if (log.isLevelEnabled('debug')) log.debug(countKinds(settlements), 'Ran a batch');
  return unfinished;
}

/** The entries for `settleFromRecords`, which goes before `settle`. */
export function withTickets(batch: readonly Entry[], settlements: readonly Settlement[]): Recorded[] {
  const recorded: Recorded[] = [];

  batch.forEach((entry, index) => {
    const settlement = settlements[index] as Settlement;
    const { kind } = settlement;
    const isLeftToRecord =
      kind === 'retry' ? settlement.stored : kind === 'duplicate' || kind === 'stored' || kind === 'dead';

    if (isLeftToRecord && entry.delivery?.ticket !== undefined) {
      recorded.push({ delivery: entry.delivery, job: entry.job, hasJustDied: kind === 'dead' });
    }
  });
  return recorded;
}

function countKinds(settlements: readonly Settlement[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const { kind } of settlements) counts[kind] = (counts[kind] ?? 0) + 1;
  return counts;
}
