import { blamesRow } from './failure.js';
import type { Runner } from './runner.js';
import { RowsDropped } from './send.js';
import type { Session } from './session.js';

export const PROBE_SAVEPOINT = 'probe';
const PARTS = 6;

/**
 * Narrows a shared statement that failed down to the rows that may have caused it. Each try is undone. This is only a
 * hint: a failure counts once it repeats with the row in its proper place.
 */
export async function findCulprits(session: Session, runners: readonly Runner[]): Promise<Runner[]> {
  if (runners.length === 1) return [...runners];

  const size = Math.ceil(runners.length / PARTS);
  const parts = Array.from({ length: Math.ceil(runners.length / size) }, (_, index) =>
    runners.slice(index * size, (index + 1) * size),
  );

  const found = await Promise.all(
    parts.map(async (part) => ((await fails(session, part)) ? findCulprits(session, part) : [])),
  );
  // Where no part fails, two rows clash with each other. Taking out the middle one halves the group.
  return found.some((culprits) => culprits.length > 0) ? found.flat() : [runners[runners.length >> 1] as Runner];
}

async function fails(session: Session, runners: readonly Runner[]): Promise<boolean> {
  const tried = session.send(runners.map(({ elements }) => elements));
  session.restore(PROBE_SAVEPOINT);

  try {
    await tried;
    return false;
  } catch (error) {
    if (error instanceof RowsDropped || blamesRow(session, error)) return true;
    throw error;
  }
}
