import { TASK_KEYS } from '../../../definition/steps/operation-kind.js';
import { START } from '../../../definition/workflow/workflow.js';
import { listAt } from '../../../designer/paths.js';
import type { Edit, Path } from '../../../designer/protocol.js';
import { groupBy } from '../../../util/group-by.js';
import { asMapping } from '../paths.js';

export type Work = keyof typeof TASK_KEYS;
export const WORKS = Object.keys(TASK_KEYS) as Work[];

/** A task as the draft has it, sound or not. */
export interface DraftTask {
  readonly at: Path;
  readonly name: string;
  readonly work: Work | undefined;
  readonly spec: Readonly<Record<string, unknown>>;
  readonly links: readonly DraftLink[];
}

export interface DraftLink {
  /** A task with no `after` has one link, from the start, whose path leads to nothing yet. */
  readonly at: Path;
  readonly from: string;
  readonly to: string;
  readonly on: string;
  readonly condition: string | undefined;
}

export function draftTasks(data: unknown): DraftTask[] {
  return listAt(data, ['tasks']).map((written, index) => {
    const [at, spec] = [['tasks', index], asMapping(written)];
    const name = String(spec.name ?? '');
    const after = listAt(spec, ['after']);

    const links = (after.length > 0 ? after : [START]).map((link, position) => {
      const { task = link, on = 'success', if: condition } = asMapping(link);
      return {
        at: [...at, 'after', position],
        from: String(task),
        to: name,
        on: String(on),
        condition: condition?.toString(),
      };
    });
    return { at, name, spec, links, work: WORKS.find((work) => Object.hasOwn(spec, work)) };
  });
}

/** Where a link to a task may come from: the start, and any task that does not itself wait for that task. */
export function originsFor(tasks: readonly DraftTask[], to: string): string[] {
  const byOrigin = groupBy(
    tasks.flatMap(({ links }) => links),
    ({ from }) => from,
  );
  const later = new Set([to]);
  for (const name of later) for (const link of byOrigin.get(name) ?? []) later.add(link.to);

  return [...new Set([START, ...tasks.map(({ name }) => name)])].filter((name) => !later.has(name));
}

/** The first link that is drawn to a task takes the place of the one from the start. */
export function addLink({ at, spec }: DraftTask, from: string): Edit {
  return { kind: 'insert', at: [...at, 'after', listAt(spec, ['after']).length], value: from };
}

/** The task that a path leads into, and the link if it goes on into one. */
export function chosenIn(tasks: readonly DraftTask[], [list, index, key, position]: Path) {
  const task = list === 'tasks' ? tasks[Number(index)] : undefined;
  return { task, link: key === 'after' ? task?.links[Number(position)] : undefined };
}
