import { hash } from 'node:crypto';
import type { Database } from '../postgres/database.js';
import { calling, settingCalls, targetSettingCalls } from '../target/settings.js';

// Each transaction of a run carries a tag as its application_name: the run, its holder, and the slots of the tasks that
// it is within. By the start of a tag they can be found and stopped, through a pooler too.

/** Postgres ends the transaction of a holder that has frozen or lost its link. */
const IDLE_LIMIT_MS = 60_000;
const TAGGED = `datname = current_database() and starts_with(application_name, $1)`;

export function runTag(db: Database, id: number): string {
  return `rowgate run ${id} ${hash('sha1', db.schemaName).slice(0, 4)}#`;
}

export function tagWithin(outer: string, part: number | 'shared'): string {
  return `${outer}${part}/`;
}

/** As text, so that they go in one query with the statement that begins the transaction. */
export function settingsOf(db: Database, tag: string, timezone: string): string {
  const own = settingCalls({ application_name: tag, idle_in_transaction_session_timeout: IDLE_LIMIT_MS });
  return calling([...own, ...targetSettingCalls(db.schemaName, timezone)]);
}

export async function cancelStatements(db: Database, tag: string): Promise<void> {
  await db.query(`select pg_cancel_backend(pid) from pg_stat_activity where ${TAGGED}`, [tag]);
}

/** Postgres goes on with the statement of a process that has died, and keeps its locks meanwhile. */
export async function endSessions(db: Database, tag: string): Promise<void> {
  await db.query(`select pg_terminate_backend(pid) from pg_stat_activity where ${TAGGED} and usename = user`, [tag]);
}

/** The tags, of those that start so, whose statements wait for a server process, directly or through others. */
export async function tagsWaitingFor(db: Database, tag: string, pid: number): Promise<string[]> {
  const { rows } = await db.query<{ tag: string }>(
    `with recursive waits (tag, blocker) as (
       select application_name, unnest(pg_blocking_pids(pid)) from pg_stat_activity
       where ${TAGGED} and wait_event_type = 'Lock'
       union
       select tag, unnest(pg_blocking_pids(blocker)) from waits
     )
     select tag from waits where blocker = $2`,
    [tag, pid],
  );
  return rows.map((row) => row.tag);
}
