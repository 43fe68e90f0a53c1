import { setTimeout as sleep } from 'node:timers/promises';
import type { Queryable } from '../postgres/database.js';
import { pastContention } from '../postgres/past-contention.js';
import { audit } from './audit.js';
import { audited, withChosen } from './change-dead.js';
import { auditDetail, type DeadChange, IS_SELECTED, selectionValues } from './dead-selection.js';
import type { Installation } from './installation.js';

const MOST_AT_ONCE = 1000;
const PARTS_A_SECOND = 10;

interface Letter {
  readonly type: string;
  readonly key: string;
  readonly version: number;
}

type DiscardProgress = (done: number, total: number) => void;

interface DeadDiscard extends DeadChange {
  readonly onProgress?: DiscardProgress | undefined;
}

/** Gives dead letters up, with no `rate` in one transaction. Their ids stay known, so a second copy changes nothing. */
export async function discardDead(installation: Installation, change: DeadDiscard): Promise<{ discarded: number }> {
  const { onProgress, ...choice } = change;
  if (choice.rate) return { discarded: await discardPaced(installation, choice, choice.rate, onProgress) };

  const db = await installation.database();
  return {
    discarded: (
      await pastContention(() => db.transaction((transaction) => discardIn(installation, transaction, choice)))
    ).count,
  };
}

export function discardIn(installation: Installation, transaction: Queryable, change: DeadChange) {
  return audited(installation, transaction, 'discard', change, async () => {
    const { schema } = await installation.database();
    const text = `${withChosen(schema)}, ${discardText(schema)}`;
    return (await transaction.query(text, await selectionValues(installation, change))).rowCount;
  });
}

/** Follows `with chosen as (…),`. */
function discardText(schema: string): string {
  return `rejections as (delete from ${schema}.rejections where (type, key) in (select type, key from chosen)),
    journal as (delete from ${schema}.journal where (type, key) in (select type, key from chosen))
    update ${schema}.message_records
    set status = 'discarded', version = version + 1, updated_at = now(), body = null, envelope = null
    where (type, key) in (select type, key from chosen)`;
}

/** Discards, in parts that each commit, the letters that match at the start. One that changes meanwhile stays. */
async function discardPaced(
  installation: Installation,
  choice: DeadChange,
  rate: number,
  onProgress?: DiscardProgress,
): Promise<number> {
  const detail = auditDetail(choice);
  const db = await installation.database();
  const { schema } = db;

  const { rows: letters } = await db.query<Letter>(
    `select type, key, version from ${schema}.message_records where ${IS_SELECTED} order by updated_at, key limit $5`,
    await selectionValues(installation, choice),
  );
  if (letters.length === 0) return 0;

  const entry = await audit(installation, db, { action: 'discard', type: choice.type, affected: 0, detail });
  const size = Math.min(Math.ceil(rate / PARTS_A_SECOND), MOST_AT_ONCE);
  const startedAt = performance.now();
  let discarded = 0;

  for (let done = 0; done < letters.length; done += size) {
    await sleep(Math.max(startedAt + (done / rate) * 1000 - performance.now(), 0));
    const part = letters.slice(done, done + size);

    discarded += await pastContention(() =>
      db.transaction(async (transaction) => {
        const { rowCount } = await transaction.query(
          `with chosen as (
           select type, key from ${schema}.message_records
           join json_to_recordset($1) as given (type text, key text, version int) using (type, key, version)
           where status = 'dead' order by updated_at, key for update of message_records), ${discardText(schema)}`,
          [JSON.stringify(part)],
        );
        await transaction.query(`update ${schema}.audit_log set affected = affected + $2 where id = $1`, [
          entry,
          rowCount,
        ]);
        return rowCount;
      }),
    );
    onProgress?.(done + part.length, letters.length);
  }
  return discarded;
}
