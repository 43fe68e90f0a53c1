/** What workers need of each other: the lines of ordered types, the marks of redelivered messages, and leases. */
export function lines(schema: string): string {
  return `
    alter table ${schema}.message_records
      -- The stored messages that share an order key form a line, by sequence. Only its first has a due_at.
      add order_key text collate "C",
      add sequence bigint,
      -- A worker has taken this stored message, and has not said what became of it.
      add taken boolean not null default false;
    create index on ${schema}.message_records (type, order_key, sequence) where order_key is not null;
    create sequence ${schema}.arrivals;

    create table ${schema}.starts (
      type text collate "C" not null,
      key text collate "C" not null,
      -- How many workers in turn have begun the message since it was first redelivered.
      count integer not null,
      worker uuid not null,
      started_at timestamptz not null default now(),
      primary key (type, key)
    );

    -- Work that one worker does for all.
    create table ${schema}.leases (
      name text primary key,
      holder uuid not null,
      until timestamptz not null
    );

    -- Set for a message that the broker will not take.
    alter table ${schema}.outbox add refusal text, add due_at timestamptz;
  `;
}
