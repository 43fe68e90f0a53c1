import { isUtf8 } from 'node:buffer';
import { type DeadSelection, IS_SELECTED, selectionValues } from './dead-selection.js';
import type { Installation } from './installation.js';
import { selectJson } from './select-json.js';

export interface DeadLetter {
  readonly type: string;
  readonly id: string;
  readonly deadAt: string;
  readonly attempts: number;
  readonly step: string | null;
  readonly code: string | null;
  readonly reason: string;
}

interface LoggedError {
  readonly attempt: number | null;
  readonly row: number | null;
  readonly step: string | null;
  readonly code: string | null;
  readonly message: string;
}

export interface DeadLetterDetail extends DeadLetter {
  readonly body: string;
  /** `base64` where the body is not UTF-8. */
  readonly bodyEncoding: 'utf8' | 'base64';
  readonly envelope: unknown;
  /** The latest entries of the error log, oldest first. */
  readonly errors: readonly LoggedError[];
}

const SUMMARY = `type, split_part(key, chr(31), 1) as id, updated_at as "deadAt", attempts, step, code, reason`;
const NEWEST_FIRST = 'order by updated_at desc, type, key limit $5';
const ERRORS_SHOWN = 100;

/** `total` counts all that match, whatever the limit. */
export async function listDead(
  installation: Installation,
  { limit = 50, ...selection }: DeadSelection,
): Promise<{ total: number; deadLetters: DeadLetter[] }> {
  const values = selectionValues({ ...selection, limit });
  const db = await installation.database();

  const rows = await selectJson<DeadLetter & { total: number }>(
    db,
    `select ${SUMMARY}, count(*) over () as total
     from ${db.schema}.message_records where ${IS_SELECTED} ${NEWEST_FIRST}`,
    values,
  );
  return { total: rows[0]?.total ?? 0, deadLetters: rows.map(({ total: _, ...letter }) => letter) };
}

export async function showDead(
  installation: Installation,
  { limit = 10, ...selection }: DeadSelection,
): Promise<{ deadLetters: DeadLetterDetail[] }> {
  const values = selectionValues({ ...selection, limit });
  const db = await installation.database();

  const rows = await selectJson<Omit<DeadLetterDetail, 'bodyEncoding'>>(
    db,
    `select ${SUMMARY}, encode(coalesce(body, ''), 'base64') as body, envelope,
       array(
         select json_build_object('attempt', attempt, 'row', row_number, 'step', step, 'code', code, 'message', message)
         from (
           select * from ${db.schema}.error_log entry where entry.type = letter.type and entry.key = letter.key
           order by id desc limit ${ERRORS_SHOWN}
         ) latest order by id
       ) as errors
     from ${db.schema}.message_records letter where ${IS_SELECTED} ${NEWEST_FIRST}`,
    values,
  );

  const deadLetters = rows.map((row): DeadLetterDetail => {
    const bytes = Buffer.from(row.body, 'base64');
    const bodyEncoding = isUtf8(bytes) ? 'utf8' : 'base64';
    return { ...row, body: bytes.toString(bodyEncoding), bodyEncoding };
  });
  return { deadLetters };
}
