/** What it takes to recover: from a crash, from a change of config, and by an operator's replay, mend or purge. */
export function recovery(schema: string): string {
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

    -- When the next call to a connection or a script may start.
    create table ${schema}.call_rates (name text primary key, next_at timestamptz not null);

    -- For each queue, a hash of the "accept" formulas of its types.
    alter table ${schema}.workers add routings jsonb;
    -- The types that it cannot run: [{ type, reason, messages }].
    alter table ${schema}.workers add holds jsonb;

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

    -- Two lists of one length, with U+001F between their items.
    alter table ${schema}.message_records add tracked_names text, add tracked_values text collate "C";
    -- Both are partial, so that a success of a type with neither "track" nor "keepBody" enters neither.
    create index on ${schema}.message_records using gin (string_to_array(tracked_values, chr(31)))
      with (gin_pending_list_limit = 1024) where tracked_values is not null;
    create index on ${schema}.message_records (type, updated_at) where status = 'succeeded' and body is not null;

    -- False only if the id, the reason and the body are plain ASCII, with nothing that any format reads as an escape.
    -- encode() writes a backslash for a NUL, and for each byte outside ASCII.
    create function ${schema}.may_need_decoding(key text, reason text, body bytea, envelope jsonb) returns boolean
    language plpgsql immutable parallel safe as $body$
    begin
      if envelope ->> 'contentEncoding' is not null or octet_length(body) > 1048576 then
        return true;
      end if;
      return concat_ws(' ', split_part(key, chr(31), 1), reason, encode(body, 'escape')) collate "C"
        ~ E'[^\\\\t\\\\n\\\\r -~]|[\\\\\\\\&%]|<!\\\\[|""|\\'\\'';
    end $body$;
    -- It spares a search a second reading of every dead letter.
    create index on ${schema}.message_records (type)
      where status = 'dead' and ${schema}.may_need_decoding(key, reason, body, envelope);

    create table ${schema}.audit_items (
      entry bigint not null,
      type text collate "C" not null,
      key text collate "C",
      -- Null where the change was to the whole message.
      row_number integer
    );
    create index on ${schema}.audit_items (entry);

    create table ${schema}.notifications (
      receiver text not null,
      cause text not null,
      -- The time of the latest occurrence that the receiver has been told of.
      told_until timestamptz not null default '-infinity',
      -- Until then a worker is sending, a failed post waits, or the cause is quiet.
      next_at timestamptz not null,
      failures integer not null default 0,
      primary key (receiver, cause)
    );
    create index on ${schema}.workflow_runs (ended_at) where status = 'FAILED';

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
    -- The checks that the row broke, with U+001F between them.
    alter table ${schema}.rejections add check_names text collate "C";
    create index on ${schema}.rejections (check_names, type);

    -- How often the message has come again and been dropped, and when it last did.
    alter table ${schema}.message_records add duplicates integer, add duplicated_at timestamptz;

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

    alter table ${schema}.message_records
      -- The broker's names for its jobs that wait for this message's result, or have failed with it.
      add tickets text[],
      -- The version of the record that those jobs show.
      add reported integer;

    -- A message from RabbitMQ always has a routing key.
    update ${schema}.message_records
    set tickets = array[':' || (envelope ->> 'timestampMs') || ':' || (envelope ->> 'id')], reported = version
    where status in ('retrying', 'waiting', 'dead') and envelope ->> 'routingKey' is null
      and envelope ->> 'timestampMs' is not null and envelope ->> 'id' is not null;

    create index on ${schema}.message_records (type, key)
    where tickets is not null and reported is distinct from version and status in ('succeeded', 'dead', 'discarded');

    -- The same value as before. Postgres compiles a generated column for every statement, which was half of a lone claim.
    alter table ${schema}.message_records alter cause drop expression;
    create function ${schema}.set_cause() returns trigger language plpgsql as $body$
    begin
      new.cause := case when new.status = 'dead' then hashtextextended(new.type || chr(31) || case
        when new.step is null
          then left(regexp_replace(coalesce(new.reason, ''), '^Row [^:]*: |[:;].*|[0-9]+', '', 'g'), 100)
        when new.code is null then new.step
        else new.step || new.code || split_part(split_part(coalesce(new.reason, ''), 'constraint "', 2), '"', 1)
      end, 0) end;
      return new;
    end $body$;
    create trigger set_cause before insert or update of status, reason, step, code on ${schema}.message_records
    for each row when (new.status = 'dead' or new.cause is not null) execute function ${schema}.set_cause();
    alter table ${schema}.message_records enable always trigger set_cause;

    -- Only a worker knows the type's queue, and it puts that in when it sends the message. The function avoids now(),
    -- which would keep two messages for one row of the caller's table out of one transaction.
    create function ${schema}.publish(type text, body jsonb, id text default null) returns text
    language plpgsql security definer set search_path = pg_catalog, pg_temp as $body$
    declare
      message_id text := coalesce(id, gen_random_uuid()::text);
    begin
      if body is null or type is null
        or octet_length(type) not between 1 and 255 or octet_length(message_id) not between 1 and 255 then
        raise invalid_parameter_value using message = 'publish needs a body, and a type and an id of 1 to 255 bytes';
      end if;

      insert into ${schema}.outbox (destination, id, name, body, headers, created_at)
      values (jsonb_build_object('queue', type, 'isType', true), message_id, type, convert_to(body::text, 'UTF8'), '{}',
        clock_timestamp());
      return message_id;
    end $body$;
    revoke all on function ${schema}.publish from public;
  `;
}
