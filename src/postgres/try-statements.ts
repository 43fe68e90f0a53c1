import type { Connection } from './connection.js';

/**
 * Runs statements within a transaction that is to outlive their failure. Undefined, with nothing done, if one fails as
 * expected.
 * @param send sends them all before it returns
 */
export async function tryStatements<Result>(
  connection: Connection,
  send: () => Promise<Result>,
  isExpected: (error: unknown) => boolean,
): Promise<Result | undefined> {
  const [saved, answer, released] = await Promise.allSettled([
    connection.query('savepoint trial'),
    send(),
    connection.query('release trial'),
  ]);
  if (saved.status === 'rejected') throw saved.reason;
  if (answer.status === 'fulfilled')
    return released.status === 'rejected' ? Promise.reject(released.reason) : answer.value;
  if (!isExpected(answer.reason)) throw answer.reason;

  await connection.query('rollback to trial; release trial');
  return undefined;
}
