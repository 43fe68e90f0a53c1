/**
 * A record's `key` is the message id, followed by U+001F and a suffix where the id alone does not identify the message.
 * The views are what users may query.
 */
export function messages(schema: string): string {
  return `
    create table ${schema}.message_types (
      type text primary key,
      enabled boolean not null default true,
      reason text,
      changed_at timestamptz not null default now()
    );

    create table ${schema}.message_records (
      type text collate "C" not null,
      key text collate "C" not null,
      status text not null,
      attempts integer not null,
      -- Every transaction of a message, and every operator's change, raises it.
      version integer not null default 1,
      body_hash uuid,
      updated_at timestamptz not null default now(),
      -- Each row up to this number has finished, unless the journal has an entry for it.
      reached integer not null default 0,
      -- Workers take the message from here, once it is due, and not from the broker.
      stored boolean not null default false,
      due_at timestamptz,
      reason text,
      -- The step and SQLSTATE of the reason.
      step text,
      code text,
      body bytea,
      -- What came with the body: id, contentType, name, routingKey, timestampMs, headers.
      envelope jsonb,
      primary key (type, key)
    );
    create index on ${schema}.message_records (type, updated_at) where status in ('succeeded', 'discarded');
    create index on ${schema}.message_records (status, type, updated_at) where status in ('retrying', 'waiting', 'dead');
    create index on ${schema}.message_records (type, due_at) where stored;
    create index on ${schema}.message_records (type, due_at) where status = 'retrying' and not stored;

    create table ${schema}.journal (
      type text collate "C" not null,
      key text collate "C" not null,
      row_number integer not null,
      -- The row's committed writes and what fed them. Text, because jsonb cannot hold a NUL.
      entries text not null,
      primary key (type, key, row_number)
    );

    create table ${schema}.error_log (
      id bigint generated always as identity primary key,
      type text collate "C" not null,
      key text collate "C",
      attempt integer,
      row_number integer,
      step text,
      severity text not null,
      code text,
      check_name text,
      check_kind text,
      message text not null,
      -- The steps that the row had taken: [{ step, outcome }].
      path jsonb,
      logged_at timestamptz not null default now()
    );
    create index on ${schema}.error_log (type, key, row_number);

    create table ${schema}.rejections (
      id bigint generated always as identity primary key,
      type text collate "C" not null,
      key text collate "C",
      row_number integer,
      line integer,
      data jsonb not null,
      reason text not null,
      rejected_at timestamptz not null default now(),
      unique (type, key, row_number)
    );

    create table ${schema}.outbox (
      position bigint generated always as identity primary key,
      destination jsonb not null,
      id text not null,
      name text not null,
      body bytea not null,
      headers jsonb not null,
      created_at timestamptz not null default now()
    );

    create view ${schema}.messages as
      select type, split_part(key, chr(31), 1) as message_id, status, attempts, updated_at
      from ${schema}.message_records;

    create view ${schema}.dead_letters as
      select type, split_part(key, chr(31), 1) as message_id, reason, body, step, code, attempts, updated_at as dead_at
      from ${schema}.message_records where status = 'dead';

    create view ${schema}.errors as
      select type, split_part(key, chr(31), 1) as message_id, attempt, row_number, step, severity, code, check_name,
        check_kind, message, logged_at
      from ${schema}.error_log;

    create view ${schema}.rejected_rows as
      select type, split_part(key, chr(31), 1) as message_id, row_number, line, data, reason, rejected_at
      from ${schema}.rejections;
  `;
}
