import { setMaxListeners } from 'node:events';
import type { Config } from '../../definition/config.js';
import type { Workflow } from '../../definition/workflow/workflow.js';
import { freeRuns, purgeRuns } from '../../store/workflows/runs.js';
import { addScheduledRun, cronSchedule, fireIfDue, forgetEmptyRun } from '../../store/workflows/schedules.js';
import { CoalescedTask } from '../../util/coalesced-task.js';
import { Health } from '../../util/health.js';
import { RunInterrupted } from '../../workflow/abort.js';
import type { Host } from '../../workflow/run-state.js';
import { adoptRun } from '../../workflow/run-workflow.js';
import { loadIdOf } from '../../workflow/tasks/try-job.js';
import type { WorkerContext } from '../context.js';
import { discreetErrorText } from '../context.js';

/** How long a stopping worker lets running tasks go on. Another worker does again those that it cuts short. */
const DRAIN_MS = 3000;
const PURGE_EVERY_MS = 60_000;
/** A schedule is looked at again this soon, in case a clock has been set or another release has changed it. */
const LONGEST_SLEEP_MS = 60_000;

/** Fires schedules, and goes on with the runs that nobody holds: one at a time for each workflow. */
export class WorkflowScheduler {
  readonly health: Health;
  private readonly task = new CoalescedTask(() => this.work());
  private readonly held = new Map<Workflow, Promise<void>>();
  private readonly dueAt = new Map<Workflow, number>();
  private readonly draining = new AbortController();
  private readonly stopping = new AbortController();
  private purgeAt = 0;

  constructor(
    private readonly config: Config,
    private readonly workflows: readonly Workflow[],
    private readonly context: Pick<WorkerContext, 'db' | 'log'>,
    private readonly onTried?: Host['onTried'],
  ) {
    this.health = new Health('Starting workflows', context.log);
    setMaxListeners(0, this.draining.signal, this.stopping.signal);
  }

  onPoll(): void {
    if (this.workflows.length > 0) this.task.request();
  }

  async stop(): Promise<void> {
    this.draining.abort();
    const timer = setTimeout(() => this.stopping.abort(new RunInterrupted('The worker is stopping.')), DRAIN_MS);

    await this.task.idle();
    await Promise.all(this.held.values());
    clearTimeout(timer);
  }

  private async work(): Promise<void> {
    if (this.draining.signal.aborted) return;

    try {
      for (const workflow of this.workflows) await this.fire(workflow);
      await this.takeRuns();
      if (performance.now() >= this.purgeAt) await this.purge();
      this.health.clear();
    } catch (error) {
      this.health.report(discreetErrorText(error));
    }
  }

  private async fire(workflow: Workflow): Promise<void> {
    const { db, log } = this.context;
    const { name, schedule, type } = workflow;
    if (schedule === undefined || performance.now() < (this.dueAt.get(workflow) ?? 0)) return;

    const waitMs = await fireIfDue(db, cronSchedule(name, schedule, type.timezone), async (transaction) => {
      if (await addScheduledRun(transaction, name)) return;
      log.warn({ workflow: name }, 'A scheduled run was left out: the last one has not ended, or it is disabled');
    });
    this.dueAt.set(workflow, performance.now() + Math.min(waitMs, LONGEST_SLEEP_MS));
  }

  private async takeRuns(): Promise<void> {
    const idle = this.workflows.filter((workflow) => !this.held.has(workflow));
    const names = idle.map(({ name }) => name);
    const free = await freeRuns(this.context.db, names);

    for (const workflow of idle) {
      const id = free.get(workflow.name);
      if (id === undefined || this.draining.signal.aborted) continue;

      this.held.set(workflow, this.hold(workflow, id));
    }
  }

  private async hold(workflow: Workflow, id: number): Promise<void> {
    const { db } = this.context;
    const log = this.context.log.child({ workflow: workflow.name, run: id });
    const { config, onTried } = this;
    const host = { db, config, onTried, signal: this.stopping.signal, draining: this.draining.signal };

    try {
      const end = await adoptRun(host, workflow, id);
      if (end?.status === 'SUCCEEDED' && !(await this.forgetIfEmpty(workflow, id))) log.info('A run has succeeded');
      if (end?.status === 'FAILED') log.warn('A run has failed. `rowgate runs show` gives the reason');
      if (end) this.task.request();
    } catch (error) {
      const reason = error instanceof RunInterrupted ? error.message : discreetErrorText(error);
      log.warn({ reason }, 'A run was interrupted. A worker will go on with it');
    } finally {
      this.held.delete(workflow);
    }
  }

  /** A type that polls a table would otherwise bury its real runs under those that found nothing. */
  private async forgetIfEmpty({ name, isType, tasks: [task] }: Workflow, id: number): Promise<boolean> {
    const type = this.config.types.find((each) => each.name === name);
    if (!isType || !task || !type?.sqlSource || type.recycle || type.afterLoad.length > 0) return false;

    // The run has ended well, and one that stays is only clutter.
    return forgetEmptyRun(this.context.db, id, loadIdOf(id, task)).catch(() => false);
  }

  private async purge(): Promise<void> {
    let hasMore = false;
    for (const workflow of this.workflows) if (await purgeRuns(this.context.db, workflow)) hasMore = true;
    if (!hasMore) this.purgeAt = performance.now() + PURGE_EVERY_MS;
  }
}
