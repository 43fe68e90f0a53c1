import { AWAITS_ITS_RATE } from '../../origins/messages/replay-rate.js';
import type { Queryable } from '../../postgres/database.js';
import { pastContention } from '../../postgres/past-contention.js';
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
  const changed = await audited(installation, transaction, 'replay', choice, handOver(schema, rate), most);

  if (rate && changed.entry !== null) {
    await transaction.query(
      `with ended as (delete from ${schema}.replay_rates clock where not exists (
         select from ${schema}.message_records where replay = clock.replay and ${AWAITS_ITS_RATE}))
       insert into ${schema}.replay_rates values ($1, $2, clock_timestamp())`,
      [changed.entry, rate],
    );
  }
  return changed;
}

async function replayMore(transaction: Queryable, schema: string, rest: Choice, part: { entry: number; most: number }) {
  const open = `select from ${schema}.audit_log where id = $1 and detail -> 'stopped' is null for update`;
  if ((await transaction.query(open, [part.entry])).rowCount === 0) return { count: 0, rest };

  const changed = await changeChosen(transaction, schema, rest, handOver(schema), part);
  await transaction.query(`update ${schema}.audit_log set affected = affected + $2 where id = $1`, [
    part.entry,
    changed?.count ?? 0,
  ]);
  return changed;
}

/**
 * With no `rate` the letters are due a microsecond apart, which keeps their order. Each keeps the time of its death
 * until it runs, so that a stop can put it back in its place.
 */
function handOver(schema: string, rate?: number): Action {
  return {
    except: `exists (select from ${schema}.rejections r where r.type = letter.type and r.key = letter.key and edited)`,
    statements: `placed as (select *, row_number() over (order by updated_at, key) - 1 as place from chosen),
      handed as (
        update ${schema}.message_records letter
        set status = 'waiting', stored = true, attempts = 0, version = version + 1, replay = $14,
          due_at = ${rate ? 'null' : "now() + place * interval '1 microsecond'"}
        from placed where letter.type = placed.type and letter.key = placed.key)`,
  };
}
