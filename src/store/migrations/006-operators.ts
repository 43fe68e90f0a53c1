/** What each change by an operator touched, the pace of replays, what a mend is checked against, and erased ids. */
export function operators(schema: string): string {
  return `
    create table ${schema}.audit_items (
      entry bigint not null,
      type text collate "C" not null,
      key text collate "C",
      -- Null where the change was to the whole message.
      row_number integer
    );
    create index on ${schema}.audit_items (entry);

    create table ${schema}.replay_rates (
      replay bigint primary key,
      -- Messages a second.
      rate float8 not null,
      -- When its next message may be taken.
      next_at timestamptz not null
    );
    -- The messages of a replay with a rate have no due_at until a worker takes them.
    create index on ${schema}.message_records (replay, type, updated_at, key)
      where stored and due_at is null and order_key is null;

    alter table ${schema}.rejections add version integer not null default 1, add mended_by text;

    -- Hashes of the keys that a job's loaded rows had for its unique checks, some at a time.
    create table ${schema}.loaded_keys (
      type text collate "C" not null,
      key text collate "C" not null,
      hashes bigint[] not null
    );
    create index on ${schema}.loaded_keys (type, key);

    -- The key that a record gets when its id is erased.
    create function ${schema}.erased_key(key text) returns text language sql stable parallel safe as $body$
      select '(erased)' || chr(31) || encode(sha256(convert_to(key, 'UTF8')), 'hex')
    $body$;

    -- Those of the keys that are on record in erased form. As a volatile function it takes a snapshot of its own, and so
    -- sees the work of a purge that the calling statement has waited for.
    create function ${schema}.erased_among(of_type text, keys text[]) returns json
    language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $body$
    begin
      perform from ${schema}.message_records where type = of_type and key > '(erased)' and key < '(erased) ' limit 1;
      if not found then
        return null;
      end if;

      return (select json_agg(given) from unnest(keys) given, lateral (
        select from ${schema}.message_records where type = of_type and key = ${schema}.erased_key(given) limit 1) kept);
    end $body$;
  `;
}
