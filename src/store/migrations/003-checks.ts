/** A load is a job with no broker. Its `key` stands in the journal, the errors and the rejected rows as a message's does. */
export function checks(schema: string): string {
  return `
    create table ${schema}.load_records (
      id bigint generated always as identity primary key,
      type text collate "C" not null,
      key text collate "C" not null,
      -- running, stopped (before its last row), refused (as a whole) or complete.
      status text not null,
      source text not null,
      -- The user gave it its id.
      named boolean not null,
      -- The step that its rows begin at, recycled ones too. Null for the first.
      first_step text,
      -- Each start raises it, which stops any process that is still at work on the load.
      attempts integer not null default 1,
      -- Each row up to this number has loaded or been rejected.
      reached integer not null default 0,
      loaded integer not null default 0,
      rejected integer not null default 0,
      -- Of the rows up to "reached".
      digest text,
      reason text,
      started_at timestamptz not null default now(),
      updated_at timestamptz not null default now(),
      unique (type, key)
    );

    -- What a table or a query held when its load began.
    create table ${schema}.load_rows (
      load_id bigint not null,
      row_number integer not null,
      source_key text not null,
      data text not null,
      primary key (load_id, row_number)
    );

    -- What the checks found in a pass through all the rows of a load, before it began.
    create table ${schema}.load_breaches (
      survey uuid not null,
      row_number integer not null,
      check_index integer not null,
      failure text,
      found_at timestamptz not null default now(),
      primary key (survey, row_number, check_index)
    );

    alter table ${schema}.rejections
      -- Which row of a table or a query it is.
      add column source_key text collate "C",
      add column recycle_key text collate "C",
      add column edited boolean not null default false,
      -- A static check took it out of its table, so this is the only copy.
      add column removed boolean not null default false;
    create index on ${schema}.rejections (type, md5(source_key)) where source_key is not null;
    create index on ${schema}.rejections (type, recycle_key) where recycle_key is not null;

    create table ${schema}.check_runs (
      origin text collate "C" primary key,
      control text not null,
      -- [{ name, kind, table, message, errors }]
      counts jsonb not null,
      checked_at timestamptz not null default now()
    );

    create table ${schema}.recyclings (
      type text collate "C" primary key,
      started_at timestamptz not null
    );

    create view ${schema}.check_summary as
      select origin, control, name as check_name, kind, "table" as table_name, message, errors as error_count, checked_at
      from ${schema}.check_runs,
        jsonb_to_recordset(counts) as counted (name text, kind text, "table" text, message text, errors integer);

    create view ${schema}.loads as
      select type, split_part(key, chr(31), 1) as message_id, source, status, loaded, rejected, reason, started_at,
        updated_at
      from ${schema}.load_records;

    create or replace view ${schema}.messages as
      select type, split_part(key, chr(31), 1) as message_id, status, attempts, updated_at
      from ${schema}.message_records
      union all
      select type, split_part(key, chr(31), 1),
        case when status = 'running' then 'retrying' when status = 'complete' and rejected = 0 then 'succeeded'
          else 'dead' end,
        attempts, updated_at
      from ${schema}.load_records where named;

    create or replace view ${schema}.rejected_rows as
      select type, split_part(key, chr(31), 1) as message_id, row_number, line, data, reason, rejected_at, id,
        source_key, removed
      from ${schema}.rejections;
  `;
}
