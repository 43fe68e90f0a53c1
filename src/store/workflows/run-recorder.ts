import { type Connection, statement } from '../../postgres/connection.js';
import type { Value } from '../../values/value.js';
import { type HeldRun, type RunEnd, storedJson } from './runs.js';
import type { TaskState } from './task-records.js';

/** Writes for one holder of one run. Each write fails, and with it its transaction, once the run has another holder. */
export class RunRecorder {
  constructor(
    private readonly workflow: string,
    private readonly run: HeldRun,
  ) {}

  tasks(connection: Connection, states: readonly TaskState[]): Promise<unknown> {
    // In one order, so that two transactions cannot each hold a record that the other wants.
    const sorted = states.toSorted((a, b) => (a.task < b.task ? -1 : 1));
    const record = statement(`select ${connection.schema}.record_tasks($1, $2, $3)`);
    return connection.execute(record, [`${this.run.id}`, `${this.run.holder}`, JSON.stringify(sorted)]);
  }

  /** Goes after `tasks`, in the same transaction. */
  async end(connection: Connection, { status, reason }: RunEnd, kept: ReadonlyMap<string, Value>): Promise<void> {
    await connection.query(
      `update ${connection.schema}.workflow_runs set status = $2, reason = $3, ended_at = clock_timestamp()
       where (id = $1 or parent_id = $1) and ended_at is null`,
      [this.run.id, status, reason],
    );
    if (kept.size === 0) return;

    // A resumed run must not take a value back from a run that started after it.
    await connection.query(
      `insert into ${connection.schema}.workflow_variables as saved
       select $1, given.*, turn from unnest($2::text[], $3::jsonb[]) given, ${connection.schema}.workflow_runs
       where id = $4
       on conflict (workflow, name) do update set value = excluded.value, turn = excluded.turn
       where saved.turn <= excluded.turn`,
      [this.workflow, [...kept.keys()], [...kept.values()].map(storedJson), this.run.id],
    );
  }
}
