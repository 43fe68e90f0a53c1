import { errorText } from '../worker/error-text.js';
import type { Installation } from './installation.js';
import { selectJson } from './select-json.js';

interface RecordedStatus {
  readonly type: string;
  readonly enabled: boolean;
  readonly reason: string | null;
  readonly retrying: number;
  readonly waiting: number;
  readonly dead: number;
}

export interface TypeStatus extends RecordedStatus {
  /** Null for a type that only the database knows. */
  readonly queue: string | null;
  /** Messages in the queue, whichever of its types they are for. Null if the broker could not tell. */
  readonly queued: number | null;
}

export interface Status {
  readonly types: readonly TypeStatus[];
  readonly outbox: number;
  readonly brokerProblem: string | null;
}

export async function status(installation: Installation): Promise<Status> {
  const config = await installation.config();
  const db = await installation.database();
  const queues = new Map(config.types.map((type) => [type.name, type.queue]));

  const recorded = await selectJson<RecordedStatus>(
    db,
    `select type, coalesce(enabled, true) as enabled, reason,
       coalesce(retrying, 0) as retrying, coalesce(waiting, 0) as waiting, coalesce(dead, 0) as dead
     from unnest($1::text[]) defined (type)
     full join (
       select type, count(*) filter (where status = 'retrying') as retrying,
         count(*) filter (where status = 'waiting') as waiting, count(*) filter (where status = 'dead') as dead
       from ${db.schema}.message_records where status in ('retrying', 'waiting', 'dead') group by type
     ) unresolved using (type)
     left join ${db.schema}.message_types using (type)
     order by type`,
    [[...queues.keys()]],
  );
  const [outbox] = await selectJson<{ count: number }>(db, `select count(*) from ${db.schema}.outbox`);
  const { depths, brokerProblem } = await askBroker(installation, new Set(queues.values()));

  const types = recorded.map((row) => {
    const queue = queues.get(row.type) ?? null;
    return { ...row, queue, queued: depths.get(queue) ?? null };
  });
  return { types, outbox: outbox?.count ?? 0, brokerProblem };
}

/** An operator needs the status most when something is down. */
async function askBroker(installation: Installation, queues: ReadonlySet<string>) {
  const depths = new Map<string | null, number>();

  try {
    const transport = await installation.transport();
    for (const queue of queues) depths.set(queue, (await transport.depth(queue)).waiting);
    return { depths, brokerProblem: null };
  } catch (error) {
    return { depths, brokerProblem: errorText(error) };
  }
}
