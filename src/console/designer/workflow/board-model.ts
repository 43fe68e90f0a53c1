import { type Edge, type Node, Position } from '@xyflow/react';
import type { RunDetail, RunTask } from '../../../admin/runs/find-runs.js';
import { START } from '../../../definition/workflow/workflow.js';
import { startsWith } from '../../../designer/paths.js';
import type { Finding } from '../../../designer/protocol.js';
import { edgesOf, placed } from '../../diagram/canvas.js';
import type { Graph, GraphEdge, Size } from '../../diagram/graph.js';
import type { Layout } from '../../diagram/layout.js';
import { stateOf } from '../../pages/workflows/run-graph.js';
import { layOutTasks } from './task-layout.js';
import type { DraftLink, DraftTask } from './tasks.js';

// These agree with workflow.css. No size depends on a text, so that nothing moves while one is typed.
const SIZES = {
  start: { width: 208, height: 36 },
  task: { width: 208, height: 72 },
  label: { width: 84, height: 20 },
  condition: { width: 190, height: 52 },
};

export type TaskCard = {
  readonly task: DraftTask | undefined;
  readonly ran: RunTask | undefined;
  readonly errorCount: number;
};
export type LinkLabel = { readonly link: DraftLink; readonly hasError: boolean };

/** Most edits leave a workflow's shape as it was, and need no new layout. */
let last: { readonly shape: string; readonly layout: Layout } | undefined;

export function boardOf(tasks: readonly DraftTask[], findings: readonly Finding[], run: RunDetail | undefined) {
  // A node's id is its task's index, which a rename leaves as it is.
  const ids = new Map([...tasks.entries()].reverse().map(([index, { name }]) => [name, String(index)])).set(
    START,
    START,
  );
  const links = tasks.flatMap((task, index) =>
    task.links.filter(({ from }) => ids.has(from)).map((link) => ({ link, to: String(index) })),
  );

  const graph: Graph = {
    direction: 'down',
    nodes: [
      { id: START, name: START, lines: [], size: SIZES.start },
      ...tasks.map(({ name }, index) => ({ id: String(index), name, lines: [], size: SIZES.task })),
    ],
    edges: links.map(({ link, to }): GraphEdge => {
      const ran = run?.links.find((each) => keyOf(each) === keyOf(link));
      const size = link.condition === undefined ? SIZES.label : SIZES.condition;
      return { from: ids.get(link.from) as string, to, size, state: ran && stateOf(ran) };
    }),
  };

  const shape = JSON.stringify([tasks.length, graph.edges.map(({ from, to, size }) => [from, to, size?.width])]);
  if (last?.shape !== shape) last = { shape, layout: layOutTasks(graph) };
  const { layout } = last;

  const errors = findings.flatMap(({ severity, at }) => (severity === 'error' && at?.[0] === 'tasks' ? [at] : []));
  const ranTasks = new Map(run?.tasks.map((task) => [task.name, task]));

  const nodes = graph.nodes.map(({ id, name }): Node<TaskCard> => {
    const errorCount = errors.filter(([, index]) => String(index) === id).length;
    return {
      id,
      type: 'card',
      data: { task: tasks[Number(id)], ran: ranTasks.get(name), errorCount },
      ...placed(layout.boxOf(id)),
      handles: handlesOf(layout.boxOf(id)),
    };
  });

  const edges = edgesOf(graph, layout.routes).map((edge, index): Edge => {
    const { link } = links[index] as (typeof links)[number];
    const label: LinkLabel = { link, hasError: errors.some((at) => startsWith(at, link.at)) };
    return { ...edge, data: { ...edge.data, ...label } };
  });
  return { nodes, edges, layout };
}

/** With its handles given, a card that is out of sight need not be drawn to be measured. */
function handlesOf({ width, height }: Size): NonNullable<Node['handles']> {
  return [
    { type: 'target', position: Position.Top, x: width / 2, y: 0 },
    { type: 'source', position: Position.Bottom, x: width / 2, y: height },
  ];
}

function keyOf({
  from,
  to,
  on,
  condition,
}: Pick<DraftLink, 'from' | 'to' | 'on'> & { condition?: string | undefined }): string {
  return JSON.stringify([from, to, on, condition ?? null]);
}
