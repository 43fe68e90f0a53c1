/** What lets a message be known again after a crash or under another config. */
export function deploys(schema: string): string {
  return `
    alter table ${schema}.message_records
      -- Where the key came from an id formula, a hash of the message as it was delivered. Else 0, or null if not known.
      add origin bigint,
      -- For a message that waits for a worker of another config to accept it: the routings that have not.
      add declined_by text[];
    create index on ${schema}.message_records (origin) where origin > 0;

    -- For each queue, a hash of the "accept" formulas of its types.
    alter table ${schema}.workers add routings jsonb;

    -- The records of messages with no id, until their broker is known to have the acknowledgement.
    create table ${schema}.unacknowledged (
      key text collate "C" primary key,
      type text collate "C" not null,
      queue text not null,
      worker uuid not null,
      claimed_at timestamptz not null default now(),
      -- Its worker has been waited for in vain, so the message is likely to come again.
      overdue boolean not null default false,
      -- The record of the redelivery that was put in doubt on its account.
      matched_type text collate "C",
      matched_key text collate "C"
    );
  `;
}
