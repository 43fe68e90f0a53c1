/** What operators see and do. Every index on the records is partial: a message that succeeds enters none of them. */
export function operations(schema: string): string {
  return `
    alter table ${schema}.message_records
      -- Equal for dead letters that failed alike: at one step, with one SQLSTATE and constraint or, where no step
      -- failed, with reasons that begin alike.
      add cause bigint generated always as (
        case when status = 'dead' then hashtextextended(type || chr(31) || case
          when step is null then left(regexp_replace(coalesce(reason, ''), '^Row [^:]*: |[:;].*|[0-9]+', '', 'g'), 100)
          when code is null then step
          else step || code || split_part(split_part(coalesce(reason, ''), 'constraint "', 2), '"', 1)
        end, 0) end) stored,
      -- The entry of the audit log that last replayed it.
      add replay bigint;
    create index on ${schema}.message_records (updated_at) where status = 'dead';
    create index on ${schema}.message_records (cause, updated_at) include (type) where status = 'dead';
    -- Its keys repeat, so it is small, and the quickest to count in.
    create index on ${schema}.message_records (type, cause) where status = 'dead';
    create index on ${schema}.message_records (split_part(key, chr(31), 1)) where status = 'dead';
    create index on ${schema}.message_records (replay, status) where replay is not null;

    create table ${schema}.audit_log (
      id bigint generated always as identity primary key,
      acted_at timestamptz not null default now(),
      actor text not null,
      action text not null,
      type text,
      -- How many messages or rows it changed.
      affected bigint,
      detail jsonb not null
    );

    create table ${schema}.workers (
      id uuid primary key,
      host text not null,
      pid integer not null,
      started_at timestamptz not null,
      seen_at timestamptz not null,
      -- Messages a second since the report before, for each type that it runs.
      rates jsonb not null,
      problems jsonb not null
    );

    create table ${schema}.activity (
      minute timestamptz not null,
      type text not null,
      succeeded integer not null,
      retried integer not null,
      dead integer not null,
      primary key (minute, type)
    );
  `;
}
