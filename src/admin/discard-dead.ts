import { setTimeout as sleep } from 'node:timers/promises';
import { audit } from './audit.js';
import { auditDetail, type DeadChange, IS_SELECTED, selectionValues } from './dead-selection.js';
import type { Installation } from './installation.js';

const MOST_AT_ONCE = 1000;
const PARTS_A_SECOND = 10;

interface Letter {
  readonly type: string;
  readonly key: string;
  readonly version: number;
}

export type DiscardProgress = (done: number, total: number) => void;

/** Follows `with chosen as (…),`. */
export function discardText(schema: string): string {
  return `rejections as (delete from ${schema}.rejections where (type, key) in (select type, key from chosen)),
    journal as (delete from ${schema}.journal where (type, key) in (select type, key from chosen))
    update ${schema}.message_records
    set status = 'discarded', version = version + 1, updated_at = now(), body = null, envelope = null
    where (type, key) in (select type, key from chosen)`;
}

/** Discards, in parts that each commit, the letters that match at the start. One that changes meanwhile stays. */
export async function discardPaced(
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

    discarded += await db.transaction(async (transaction) => {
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
    });
    onProgress?.(done + part.length, letters.length);
  }
  return discarded;
}
