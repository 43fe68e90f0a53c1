import type { Link, Task, Workflow } from '../../definition/workflow/workflow.js';

export interface Decision {
  readonly task: Task;
  /** False where its links can no longer hold. */
  readonly runs: boolean;
}

/** Counts the links of each task as they are evaluated, and decides once for each task. */
export class JoinTally {
  private readonly open = new Map<string, { readonly task: Task; links: number }>();
  /** With a task to begin at: it and all that follows from it. */
  private readonly within: ReadonlySet<string> | undefined;

  constructor(
    private readonly workflow: Workflow,
    private readonly first: string | null,
  ) {
    this.within = first === null ? undefined : downstreamOf(workflow, first);

    for (const task of workflow.tasks) {
      const links = task.after.filter((link) => this.counts(link)).length;
      if (links > 0) this.open.set(task.name, { task, links });
    }
  }

  /** What is decided before any link: where a run begins at a task, that one runs and those before it do not. */
  opening(): Decision[] {
    const unlinked = this.workflow.tasks.filter(({ name }) => !this.open.has(name));
    return unlinked.map((task) => ({ task, runs: task.name === this.first }));
  }

  counts({ from }: Link): boolean {
    return this.within?.has(from) ?? true;
  }

  note({ to }: Link, held: boolean): Decision | undefined {
    const entry = this.open.get(to);
    if (!entry) return undefined;

    const isDecisive = held === (entry.task.join === 'any');
    if (!isDecisive && --entry.links > 0) return undefined;

    this.open.delete(to);
    return { task: entry.task, runs: held };
  }
}

function downstreamOf({ linksFrom }: Workflow, first: string): Set<string> {
  const reached = new Set([first]);
  for (const name of reached) for (const { to } of linksFrom.get(name) ?? []) reached.add(to);
  return reached;
}
