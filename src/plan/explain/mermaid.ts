import type { MessageType } from '../../definition/message-type.js';
import { type Action, operationKeyOf, type Step, tableTextOf } from '../../definition/step.js';
import { START, type Workflow } from '../../definition/workflow/workflow.js';
import type { Outcome } from '../../formula/formula.js';

const OUTCOMES: readonly Outcome[] = ['zero', 'one', 'many', 'failure'];
const ONE_ROW_ONLY: readonly Step['kind'][] = ['insert', 'publish', 'use'];

/** A type's steps and outcomes as a Mermaid flowchart. */
export function mermaidOf(type: MessageType): string[] {
  const ends = new Map([['done', 'next row']]);
  const edges = [...listLines(type.steps, 'done', ends)];

  const endNodes = [...ends].map(([id, text]) => `${id}([${label(text)}])`);
  return ['flowchart TD', ...[`start([${label(type.name)}]) --> s0`, ...edges, ...endNodes].map((line) => `  ${line}`)];
}

/** A workflow's tasks and links. A link that does not wait for success is dotted. */
export function mermaidOfWorkflow({ name, tasks }: Workflow): string[] {
  const nodes = new Map([[START, 'start'], ...tasks.map((task) => [task.name, `t${task.slot}`] as const)]);

  const lines = tasks.flatMap(({ name, slot, work, when, join, after }) => {
    const notes = [...(when ? [`when ${when.text}`] : []), ...(join === 'any' ? ['after any link'] : [])];
    const links = after.map(({ from, on, condition }) => {
      const text = [...(on === 'success' ? [] : [on]), ...(condition ? [`if ${condition.text}`] : [])].join(', ');
      return `${nodes.get(from)} ${on === 'success' ? '-->' : '-.->'}${text && `|${label(text)}|`} t${slot}`;
    });
    return [
      `t${slot}[${label([`${name}: ${work.kind}${'name' in work ? ` ${work.name}` : ''}`, ...notes].join(', '))}]`,
      ...links,
    ];
  });
  return ['flowchart TD', ...[`start([${label(name)}])`, ...lines].map((line) => `  ${line}`)];
}

/** @param after the node that follows the list's last step */
function* listLines(steps: readonly Step[], after: string, ends: Map<string, string>): Iterable<string> {
  for (const [index, step] of steps.entries()) {
    const node = nodeOf(step) as string;
    const next = nodeOf(steps[index + 1]) ?? after;
    yield `${node}[${label(`${step.name}: ${operationKeyOf(step)}${'table' in step ? ` ${tableTextOf(step)}` : ''}`)}]`;

    if (step.when) yield `${node} -.->|${label(`unless ${step.when.text}`)}| ${next}`;
    if ('steps' in step) {
      yield `${node} -->|${step.kind === 'use' ? 'runs' : 'each'}| ${nodeOf(step.steps[0]) ?? node}`;
      yield* listLines(step.steps, node, ends);
    }

    const targetOf = (action: Action, logs: boolean): string => {
      if (action.kind === 'continue') return next;
      if (action.kind === 'nextItem') return after;
      if (action.kind === 'goto') return nodeOf(steps[action.stepIndex]) ?? after;
      if (action.kind === 'nextRow' && !logs) return 'done';

      const id = action.kind === 'endJob' ? `job_${action.status}` : 'rejected';
      ends.set(id, action.kind === 'endJob' ? `end job: ${action.status}` : 'reject row');
      return id;
    };

    const byTarget = new Map<string, Outcome[]>();
    for (const outcome of ONE_ROW_ONLY.includes(step.kind) ? (['one', 'failure'] as const) : OUTCOMES) {
      const { action, log } = step.outcomes[outcome];
      const target = targetOf(action, log !== false);
      byTarget.set(target, [...(byTarget.get(target) ?? []), outcome]);
    }
    for (const [target, outcomes] of byTarget) yield `${node} -->|${outcomes.join(', ')}| ${target}`;
  }
}

function nodeOf(step: Step | undefined): string | undefined {
  return step && `s${step.slot}`;
}

/** Anything that Mermaid or a page could read as markup becomes an entity. */
function label(text: string): string {
  const escaped = text.replace(/\s+/g, ' ').replace(/[^\p{L}\p{N} .,:_-]/gu, (mark) => `#${mark.codePointAt(0)};`);
  return `"${escaped}"`;
}
