import { type Connection, type Statement, statement } from './connection.js';

/** These undo what a user's SQL may have left on a connection: a role, settings, cursors, temporary tables and locks. */
export const SESSION_RESETS: readonly Statement[] = [
  'reset session authorization',
  'reset role',
  'reset all',
  'close all',
  'discard temp',
  'select pg_advisory_unlock_all()',
].map((text) => statement(text));

const RESETS_TEXT = SESSION_RESETS.map(({ text }) => text).join('; ');

/** Just before a transaction's commit. Deferred triggers run first, and its own settings are then made again. */
export function resetSession(connection: Connection, settings: string): Promise<unknown> {
  return connection.query(`set constraints all immediate; ${RESETS_TEXT}; ${settings}`);
}

/** Rolls back, and leaves the connection as it was before the user's SQL ran. It never throws. */
export async function abandonTransaction(connection: Connection): Promise<void> {
  if (connection.isUnusable) return;
  await Promise.all([connection.rollback(), connection.query(RESETS_TEXT)]).catch(() => connection.cut());
}
