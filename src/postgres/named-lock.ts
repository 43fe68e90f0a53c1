import type { Queryable } from './connection.js';

/** Takes an advisory lock until the transaction ends. A worker that freezes with it loses the transaction in time. */
export async function lockByName(
  transaction: Queryable,
  name: string,
  mode: 'exclusive' | 'shared' = 'exclusive',
): Promise<void> {
  await transaction.query(
    `select pg_advisory_xact_lock${mode === 'shared' ? '_shared' : ''}(hashtextextended($1, 0)),
       case when current_setting($2) = '0' then set_config($2, '10s', true) end`,
    [name, 'idle_in_transaction_session_timeout'],
  );
}
