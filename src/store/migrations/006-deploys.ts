/** What lets a message be known again after a crash or under another config. */
export function deploys(schema: string): string {
  const record = `select key from ${schema}.message_records where type = of_type and body_hash = given.hash`;

  return `
    alter table ${schema}.message_records
      -- Where the key came from an id formula, a hash of the message as it was delivered. Else 0, or null if not known.
      add origin bigint,
      -- For a message that waits for a worker of another config to accept it: the routings that have not.
      add declined_by text[];
    create index on ${schema}.message_records (origin) where origin > 0;

    -- The keys under which messages are on record by their broker's id or their origin, each with its index from 0.
    -- A plan that was made while the table was empty must not go on scanning it.
    create function ${schema}.former_keys(of_type text, keys text[], origins bigint[], hashes uuid[])
    returns table (message_index bigint, former_key text) language plpgsql stable set enable_seqscan = off as $body$
    begin
      return query select place - 1, earlier.key
      from unnest(keys, origins, hashes) with ordinality as given (key, origin, hash, place), lateral (
        ${record} and key = given.key and coalesce(origin, 0) = 0
        union all
        ${record} and key = ${schema}.erased_key(given.key) and coalesce(origin, 0) = 0
          and (select ${schema}.erased_among(of_type, keys) is not null)
        union all
        ${record} and given.origin is not null and origin = given.origin and origin > 0
        limit 1) earlier;
    end $body$;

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
