/** A run's whole state, so that any worker can go on with it. The two views are what users may query. */
export function workflows(schema: string): string {
  return `
    create table ${schema}.workflow_runs (
      id bigint generated always as identity primary key,
      workflow text not null,
      status text not null default 'WAITING',
      started_by text not null,
      message_id text,
      from_task text,
      -- What was given for the variables and, once the run has started, all their first values.
      variables jsonb not null,
      reason text,
      parent_id bigint references ${schema}.workflow_runs on delete cascade,
      parent_task text,
      -- Rises whenever a process takes the run. Only the latest holder can record anything.
      holder integer not null default 0,
      held_until timestamptz not null default '-infinity',
      takeovers integer not null default 0,
      -- It has persistent variables, so no other run of its workflow may go on beside it.
      alone boolean not null default false,
      created_at timestamptz not null default now(),
      started_at timestamptz,
      -- Its place in the order in which runs first started.
      turn bigint,
      ended_at timestamptz,
      -- As part of a key, a change of holder waits for those who are recording, and a change of held_until does not.
      unique (id, holder),
      unique (parent_id, parent_task)
    );
    create sequence ${schema}.run_turns;
    create index on ${schema}.workflow_runs (workflow, id);
    create index on ${schema}.workflow_runs (workflow, status, id) where ended_at is null;
    create unique index on ${schema}.workflow_runs (workflow) where alone and status = 'RUNNING';

    create table ${schema}.task_records (
      run_id bigint not null references ${schema}.workflow_runs on delete cascade,
      task text collate "C" not null,
      holder integer not null,
      version integer not null,
      state jsonb not null,
      primary key (run_id, task)
    );

    create table ${schema}.workflow_variables (
      workflow text not null,
      name text not null,
      value jsonb not null,
      -- Of the run that saved it.
      turn bigint not null,
      primary key (workflow, name)
    );

    create table ${schema}.schedules (
      name text primary key,
      pattern text not null,
      due_at timestamptz not null
    );

    -- It raises an error for a former holder, so that a COMMIT can be sent right behind it.
    create function ${schema}.record_tasks(run bigint, held_as integer, states jsonb) returns void
    language plpgsql set enable_seqscan = off as $body$
    begin
      perform from ${schema}.workflow_runs where id = run and holder = held_as for key share;
      if not found then
        raise exception 'Another process has taken over run %', run using errcode = '57RG1';
      end if;

      insert into ${schema}.task_records as old
      select run, state ->> 'task', held_as, (state ->> 'version')::integer, state
      from jsonb_array_elements(states) state
      on conflict (run_id, task) do update
      set holder = excluded.holder, version = excluded.version, state = excluded.state
      where (old.holder, old.version) < (excluded.holder, excluded.version);
    end $body$;

    create view ${schema}.workflow_tasks as
      select workflow, run_id, task, state ->> 'status' as status,
        (state ->> 'startedAt')::timestamptz as started_at, (state ->> 'endedAt')::timestamptz as ended_at,
        (state ->> 'tries')::integer as tries,
        (state ->> 'successRows')::bigint as success_rows, (state ->> 'failedRows')::bigint as failed_rows,
        state ->> 'errorCode' as error_code, state ->> 'errorMessage' as error_message,
        state ? 'rolledBackBy' as rolled_back
      from ${schema}.task_records join ${schema}.workflow_runs on id = run_id
      where task <> 'start';

    create view ${schema}.workflow_links as
      select workflow, run_id, task as from_task, link."to" as to_task, link."on" as on_status, link.condition,
        link.value, link.held, link.error, link.at as evaluated_at
      from ${schema}.task_records join ${schema}.workflow_runs on id = run_id,
        jsonb_to_recordset(state -> 'links')
          as link ("to" text, "on" text, condition text, value text, held boolean, error text, at timestamptz);
  `;
}
