import type { Queryable } from '../../postgres/database.js';
import { pastContention } from '../../postgres/past-contention.js';
import { addReplayRate } from '../../store/messages/replay-rates.js';
import { hasMendedRow, replayText } from '../../store/messages/states.js';
import type { Installation } from '../installation.js';
import { listChanged } from '../search/shown.js';
import { type Action, audited, type Choice, changeChosen, choose } from './change-dead.js';
import type { DeadChange } from './dead-selection.js';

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
export async function replayDead(installation: Installation, change: DeadChange): Promise<Replayed> {
  const db = await installation.database();
  const choice = await choose(installation, change);
  const { limit = Number.POSITIVE_INFINITY } = change;
  let most = change.rate ? change.limit : Math.min(FIRST_PART, limit);

  const first = await pastContention(() =>
    db.transaction((transaction) => replayIn(installation, transaction, choice, most)),
  );
  let replayed = first.count;

  for (let { count, rest } = first; count === most && replayed < limit; replayed += count) {
    const part = { entry: first.entry as number, most: Math.min(count * PART_GROWTH, limit - replayed) };
    most = part.most;

    const next = await pastContention(() => db.transaction((more) => replayMore(more, db.schema, rest, part)));
    if (!next) throw listChanged(`Only the oldest ${replayed} are being replayed.`);
    ({ count, rest } = next);
  }
  return { replayed, replay: first.entry, unlisted: first.unlisted, mended: first.excepted };
}

export async function replayIn(installation: Installation, transaction: Queryable, choice: Choice, most?: number) {
  const { schema } = await installation.database();
  const { rate } = choice.change;
  const changed = await audited(installation, transaction, 'replay', choice, replayAction(schema, rate), most);

  if (rate && changed.entry !== null) await addReplayRate(transaction, schema, changed.entry, rate);
  return changed;
}

async function replayMore(transaction: Queryable, schema: string, rest: Choice, part: { entry: number; most: number }) {
  const open = `select from ${schema}.audit_log where id = $1 and detail -> 'stopped' is null for update`;
  if ((await transaction.query(open, [part.entry])).rowCount === 0) return { count: 0, rest };

  const changed = await changeChosen(transaction, schema, rest, replayAction(schema), part);
  await transaction.query(`update ${schema}.audit_log set affected = affected + $2 where id = $1`, [
    part.entry,
    changed?.count ?? 0,
  ]);
  return changed;
}

function replayAction(schema: string, rate?: number): Action {
  const statements = replayText(schema, { entry: '$14', order: 'updated_at, key', hasRate: Boolean(rate) });
  return { statements, except: hasMendedRow(schema) };
}
