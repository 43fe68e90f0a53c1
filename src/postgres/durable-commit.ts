/**
 * A call that makes this transaction's commit wait for the disk, where the server's default is not to. A crash could
 * otherwise undo what has been acknowledged. Every other setting waits already, and may wait for more.
 */
export const DURABLE_COMMIT = `case when current_setting('synchronous_commit') = 'off'
  then set_config('synchronous_commit', 'on', true) end`;
