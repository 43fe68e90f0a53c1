import type { Queryable } from '../postgres/database.js';
import { pastContention } from '../postgres/past-contention.js';
import { audited, withChosen } from './change-dead.js';
import { type DeadChange, selectionValues } from './dead-selection.js';
import type { Installation } from './installation.js';

/** A replay with no rate hands its letters over in parts that grow, so that the workers begin while it goes on. */
const FIRST_PART = 5000;
const PART_GROWTH = 4;

/** Hands dead letters back to the workers, which take them from Postgres. `replay` names it for `listReplays`. */
export async function replayDead(
  installation: Installation,
  change: DeadChange,
): Promise<{ replayed: number; replay: number | null }> {
  const db = await installation.database();
  const { limit = Number.POSITIVE_INFINITY } = change;
  let most = change.rate ? change.limit : Math.min(FIRST_PART, limit);

  const { count, entry } = await pastContention(() =>
    db.transaction((transaction) => replayIn(installation, transaction, change, most)),
  );
  let replayed = count;

  for (let last = count; last === most && replayed < limit; replayed += last) {
    const part = { ...change, limit: Math.min(last * PART_GROWTH, limit - replayed) };
    most = part.limit;
    last = await pastContention(() =>
      db.transaction((transaction) => replayMore(installation, transaction, part, entry as number)),
    );
  }
  return { replayed, replay: entry };
}

export function replayIn(installation: Installation, transaction: Queryable, change: DeadChange, most = change.limit) {
  return audited(installation, transaction, 'replay', change, (entry) =>
    handOver(installation, transaction, { ...change, limit: most }, entry),
  );
}

async function replayMore(
  installation: Installation,
  transaction: Queryable,
  part: DeadChange,
  entry: number,
): Promise<number> {
  const { schema } = await installation.database();
  const open = `select from ${schema}.audit_log where id = $1 and detail -> 'stopped' is null for update`;
  if ((await transaction.query(open, [entry])).rowCount === 0) return 0;

  const count = await handOver(installation, transaction, part, entry);
  await transaction.query(`update ${schema}.audit_log set affected = affected + $2 where id = $1`, [entry, count]);
  return count;
}

/**
 * With a `rate` each gets its own due time, so the pace holds with no process left to keep it. With none they are due a
 * microsecond apart, which keeps their order. One that this replay has already seen fail again is left. Each keeps the
 * time of its death until it runs, so that a stop can put it back in its place.
 */
async function handOver(
  installation: Installation,
  transaction: Queryable,
  change: DeadChange,
  entry: number,
): Promise<number> {
  const { schema } = await installation.database();
  const { rowCount } = await transaction.query(
    `${withChosen(schema, 'replay is distinct from $10')},
       placed as (select *, row_number() over (order by updated_at, key) - 1 as place from chosen)
     update ${schema}.message_records letter
     set status = 'waiting', stored = true, attempts = 0, version = version + 1, replay = $10,
       due_at = now() + make_interval(secs => place / $11::float8)
     from placed where letter.type = placed.type and letter.key = placed.key`,
    [...(await selectionValues(installation, change)), entry, change.rate ?? 1_000_000],
  );
  return rowCount;
}
