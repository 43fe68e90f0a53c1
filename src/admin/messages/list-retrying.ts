import { selectJson } from '../../postgres/select-json.js';
import type { DeadLetter } from '../dead-letters/find-dead.js';
import type { Installation } from '../installation.js';

export interface Retrying extends Pick<DeadLetter, 'id' | 'key' | 'attempts' | 'step'> {
  readonly reason: string | null;
  readonly dueAt: string | null;
}

const SHOWN = 10;

/** The messages of a type that were last told to try again, and why. */
export async function listRetrying(
  installation: Installation,
  { type }: { type: string },
): Promise<{ messages: Retrying[] }> {
  const db = await installation.database();
  const messages = await selectJson<Retrying>(
    db,
    `select split_part(key, chr(31), 1) as id, key, attempts, step, reason, due_at as "dueAt"
     from ${db.schema}.message_records where type = $1 and status = 'retrying' order by updated_at desc limit ${SHOWN}`,
    [type],
  );
  return { messages };
}
