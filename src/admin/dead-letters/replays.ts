import { selectJson } from '../../postgres/select-json.js';
import { takeBackReplay } from '../../store/messages/states.js';
import { audit } from '../audit.js';
import type { Installation } from '../installation.js';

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
  readonly dead: number;
}

const REPLAYS_SHOWN = 5;

/** How far the latest replays have come, and any older one that is still under way. */
export async function listReplays(installation: Installation): Promise<{ replays: Replay[] }> {
  const db = await installation.database();
  const having = (statuses: string) =>
    `from ${db.schema}.message_records where replay = id and status in (${statuses})`;
  const pending = having(`'waiting', 'retrying'`);

  const replays = await selectJson<Replay>(
    db,
    `select id as replay, acted_at as "startedAt", actor, type, detail -> 'rate' as rate, affected as total,
       (select count(*) ${pending}) as pending, (select count(*) ${having(`'succeeded'`)}) as succeeded,
       (select count(*) ${having(`'dead'`)}) as dead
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
export async function stopReplay(installation: Installation, { replay }: { replay: number }) {
  const db = await installation.database();

  return db.transaction(async (transaction) => {
    // The replay may still be handing letters over.
    await transaction.query(
      `update ${db.schema}.audit_log set detail = detail || '{"stopped": true}' where id = $1 and action = 'replay'`,
      [replay],
    );

    const stopped = await takeBackReplay(transaction, db.schema, replay);
    if (stopped > 0)
      await audit(installation, transaction, { action: 'stop replay', affected: stopped, detail: { replay } });
    return { stopped };
  });
}
