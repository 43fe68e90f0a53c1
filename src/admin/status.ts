import { withWorkflowTypes } from '../definition/workflow/receivers.js';
import type { Database } from '../postgres/database.js';
import { errorText } from '../worker/error-text.js';
import type { Installation } from './installation.js';
import { selectJson } from './select-json.js';
import { within } from './within.js';

export interface RecordedStatus {
  readonly type: string;
  readonly enabled: boolean;
  readonly reason: string | null;
  /** When it was last enabled or disabled. */
  readonly changedAt: string | null;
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

const BROKER_MS = 5000;

export async function status(installation: Installation): Promise<Status> {
  const config = withWorkflowTypes(await installation.config());
  const db = await installation.database();
  const queues = new Map(config.types.map((type) => [type.name, type.queue]));

  const recorded = await recordedStatus(db, [...queues.keys()]);
  const [outbox] = await selectJson<{ count: number }>(db, `select count(*) from ${db.schema}.outbox`);
  const { depths, brokerProblem } = await askBroker(installation, new Set(queues.values()));

  const types = recorded.map((row) => {
    const queue = queues.get(row.type) ?? null;
    return { ...row, queue, queued: depths.get(queue) ?? null };
  });
  return { types, outbox: outbox?.count ?? 0, brokerProblem };
}

/** Of these types, and of any other that has unresolved messages. */
export function recordedStatus(db: Database, typeNames: readonly string[]): Promise<RecordedStatus[]> {
  const countOf = (state: string) =>
    `(select type, count(*) as ${state} from ${db.schema}.message_records where status = '${state}' group by type) ${state}`;

  return selectJson<RecordedStatus>(
    db,
    `select type, coalesce(enabled, true) as enabled, reason, changed_at as "changedAt",
       coalesce(retrying, 0) as retrying, coalesce(waiting, 0) as waiting, coalesce(dead, 0) as dead
     from unnest($1::text[]) defined (type)
     ${['retrying', 'waiting', 'dead'].map((state) => `full join ${countOf(state)} using (type)`).join(' ')}
     left join ${db.schema}.message_types using (type)
     order by type`,
    [typeNames],
  );
}

/** An operator needs the status most when something is down. */
async function askBroker(installation: Installation, queues: ReadonlySet<string>) {
  const depths = new Map<string | null, number>();

  async function ask(): Promise<void> {
    const transport = await installation.transport();
    for (const queue of queues) depths.set(queue, (await transport.depth(queue)).waiting);
  }

  try {
    await within(BROKER_MS, ask());
    return { depths, brokerProblem: null };
  } catch (error) {
    return { depths, brokerProblem: errorText(error) };
  }
}
