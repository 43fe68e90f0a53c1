import type { Queryable } from '../../postgres/connection.js';
import { selectJson } from '../../postgres/select-json.js';
import type { StoreAccess } from '../access.js';
import { audit } from '../audit.js';
import { addReplayRate } from '../messages/replay-rates.js';
import { hasMendedRow, replaySql, takeBackReplay } from '../messages/states.js';
import { listChanged } from '../search/shown.js';
import { audited, type Choice, changeChosen, choose, type DeadAction } from './change-dead.js';
import type { DeadChange } from './dead-selection.js';

/** A message that has since been discarded, or replayed once more, is in `total` and in none of the other counts. */
export interface Replay {
  readonly replay: number;
  readonly startedAt: string;
  readonly actor: string;
  readonly type: string | null;
  readonly rate: number | null;
  readonly total: number;
  readonly pending: number;
  readonly succeeded: number;
  /** They ran, and failed again. */
  readonly dead: number;
  /** They did not run, because the replay was stopped, and are dead letters as before. */
  readonly stopped: number;
}

const REPLAYS_SHOWN = 5;

/** How far the latest replays have come, and any older one that is still under way. */
export async function listReplays(store: StoreAccess): Promise<{ replays: Replay[] }> {
  const db = await store.database();
  const having = (statuses: string) =>
    `from ${db.schema}.message_records where replay = id and status in (${statuses})`;
  const pending = having(`'waiting', 'retrying'`);

  const replays = await selectJson<Replay>(
    db,
    `select id as replay, acted_at as "startedAt", actor, type, detail -> 'rate' as rate, affected as total,
       (select count(*) ${pending}) as pending, (select count(*) ${having(`'succeeded'`)}) as succeeded,
       (select count(*) ${having(`'dead'`)}) as dead,
       (select coalesce(sum(affected), 0) from ${db.schema}.audit_log stop
        where stop.id > started.id and action = 'stop replay' and detail ->> 'replay' = started.id::text) as stopped
     from (
       select *, row_number() over (order by id desc) as place from ${db.schema}.audit_log
       where action = 'replay' order by id desc limit 1000
     ) started
     where (place <= ${REPLAYS_SHOWN} and acted_at > now() - interval '1 hour') or exists (select ${pending})
     order by id desc`,
  );
  return { replays };
}

/** Makes dead letters again of those that no worker has begun. They keep their places among the others. */
export async function stopReplay(store: StoreAccess, { replay }: { replay: number }) {
  const db = await store.database();

  return db.transaction(async (transaction) => {
    // The replay may still be handing letters over.
    await transaction.query(
      `update ${db.schema}.audit_log set detail = detail || '{"stopped": true}' where id = $1 and action = 'replay'`,
      [replay],
    );

    const stopped = await takeBackReplay(transaction, replay);
    if (stopped > 0) await audit(store, transaction, { action: 'stop replay', affected: stopped, detail: { replay } });
    return { stopped };
  });
}

/** A replay with no rate hands its letters over in parts that grow, so that the workers begin while it goes on. */
const FIRST_PART = 5000;
const PART_GROWTH = 4;

export interface Replayed {
  readonly replayed: number;
  /** Names it for `listReplays`. */
  readonly replay: number | null;
  /** Letters that match and were left alone, because they died after the list was shown. */
  readonly unlisted: number;
  /** Letters that were left alone, because a replay would run the original in place of a mended row. */
  readonly mended: number;
}

/** Hands dead letters back to the workers, which take them from Postgres. */
export async function replayDead(store: StoreAccess, change: DeadChange): Promise<Replayed> {
  const db = await store.database();
  const choice = await choose(store, change);
  const { limit = Number.POSITIVE_INFINITY } = change;
  let most = change.rate ? change.limit : Math.min(FIRST_PART, limit);

  const first = await db.retriedTransaction((transaction) => replayIn(store, transaction, choice, most));
  let replayed = first.count;

  for (let { count, rest } = first; count === most && replayed < limit; replayed += count) {
    const part = { entry: first.entry as number, most: Math.min(count * PART_GROWTH, limit - replayed) };
    most = part.most;

    const next = await db.retriedTransaction((more) => replayMore(more, rest, part));
    if (!next) throw listChanged(`Only the oldest ${replayed} are being replayed.`);
    ({ count, rest } = next);
  }
  return { replayed, replay: first.entry, unlisted: first.unlisted, mended: first.excepted };
}

export async function replayIn(store: StoreAccess, transaction: Queryable, choice: Choice, most?: number) {
  const { schema } = await store.database();
  const { rate } = choice.change;
  const changed = await audited(store, transaction, 'replay', choice, replayAction(schema, rate), most);

  if (rate && changed.entry !== null) await addReplayRate(transaction, changed.entry, rate);
  return changed;
}

async function replayMore(transaction: Queryable, rest: Choice, part: { entry: number; most: number }) {
  const open = `select from ${transaction.schema}.audit_log where id = $1 and detail -> 'stopped' is null for update`;
  if ((await transaction.query(open, [part.entry])).rowCount === 0) return { count: 0, rest };

  const changed = await changeChosen(transaction, rest, replayAction(transaction.schema), part);
  await transaction.query(`update ${transaction.schema}.audit_log set affected = affected + $2 where id = $1`, [
    part.entry,
    changed?.count ?? 0,
  ]);
  return changed;
}

function replayAction(schema: string, rate?: number): DeadAction {
  const statements = replaySql(schema, { entry: '$14', order: 'updated_at, key', hasRate: Boolean(rate) });
  return { statements, except: hasMendedRow(schema) };
}
