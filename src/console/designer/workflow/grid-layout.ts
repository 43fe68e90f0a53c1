import { groupBy } from '../../../util/group-by.js';
import type { Graph, GraphEdge, GraphNode } from '../../diagram/graph.js';
import type { Box, Layout, Route } from '../../diagram/layout.js';
import { withTightCorners } from '../corners.js';

const GUTTER = 40;
/** Above and below the labels between two rows. Links run sideways along its middle. */
const CHANNEL = 36;
const LABEL_GAP = 4;

type RowOf = (id: string) => number;

export type TaskRoute = Route & {
  /** Other links run through its label, so the label must say where its own link leads. */
  readonly isShared?: boolean;
};

interface Label extends Box {
  /** The top of the next row. */
  readonly gapEnd: number;
  readonly isShared: boolean;
}

/**
 * Puts each task below the tasks that it follows, or in the next free column, in time that grows only with their number.
 * Links run between the rows and columns, and may share a stretch.
 */
export function layOutInGrid({ nodes, edges }: Graph, rowOf: RowOf): Layout {
  const leadingTo = groupBy(edges, ({ to }) => to);
  const rows = [...groupBy(nodes, ({ id }) => rowOf(id))].toSorted(([one], [other]) => one - other);
  const columns = columnsOf(rows, leadingTo, rowOf);

  const cellWidth = Math.max(...nodes.map(({ size }) => size?.width ?? 0)) + GUTTER;
  const xOf = (id: string) => ((columns.get(id) ?? 0) + 0.5) * cellWidth;

  // A label stands above its task if no other link leads there, and else below the task that it comes from.
  const labelX = ({ from, to }: GraphEdge) => xOf(leadingTo.get(to)?.length === 1 ? to : from);
  const leaving = groupBy(edges, ({ from }) => rowOf(from));

  const boxes = new Map<string, Box>();
  const labels = new Map<GraphEdge, Label>();
  let top = 0;

  for (const [row, members] of rows) {
    const rowHeight = Math.max(...members.map(({ size }) => size?.height ?? 0));
    for (const { id, size: { width, height } = { width: 0, height: 0 } } of members) {
      boxes.set(id, { x: xOf(id), y: top + height / 2, width, height });
    }

    const stacks = [...groupBy(leaving.get(row) ?? [], labelX).values()].map((stack) =>
      stackLabels(stack, top + rowHeight + CHANNEL),
    );
    top = Math.max(top + rowHeight, ...stacks.map(({ bottom }) => bottom)) + CHANNEL;
    for (const { edge, ...label } of stacks.flatMap(({ placed }) => placed)) {
      labels.set(edge, { ...label, x: labelX(edge), gapEnd: top });
    }
  }

  const boxOf = (id: string) => boxes.get(id) as Box;

  function route(edge: GraphEdge): TaskRoute {
    const [source, target] = [boxOf(edge.from), boxOf(edge.to)];
    const { gapEnd, isShared, ...label } = labels.get(edge) as Label;
    const [start, end] = [source.y + source.height / 2, target.y - target.height / 2];
    const [upper, lower, last] = [start + CHANNEL / 2, gapEnd - CHANNEL / 2, end - CHANNEL / 2];

    // A link that passes rows goes down the gutter on the right of its label.
    const passingX = gapEnd === end ? label.x : label.x + cellWidth / 2;
    const points = [
      { x: source.x, y: start },
      { x: source.x, y: upper },
      { x: label.x, y: upper },
      { x: label.x, y: lower },
      { x: passingX, y: lower },
      { x: passingX, y: last },
      { x: target.x, y: last },
      { x: target.x, y: end },
    ];
    const distinct = points.filter(({ x, y }, index) => x !== points[index - 1]?.x || y !== points[index - 1]?.y);
    return { ...label, width: cellWidth - GUTTER, isShared, points: withTightCorners(distinct) };
  }

  return { width: (Math.max(...columns.values()) + 1) * cellWidth, height: top, boxOf, routes: edges.map(route) };
}

function columnsOf(
  rows: readonly (readonly [number, readonly GraphNode[]])[],
  leadingTo: ReadonlyMap<string, readonly GraphEdge[]>,
  rowOf: RowOf,
): Map<string, number> {
  const columns = new Map<string, number>();

  for (const [row, members] of rows) {
    const wishes = members.map(({ id }) => {
      const above = leadingTo.get(id)?.find(({ from }) => rowOf(from) === row - 1);
      return { id, wanted: (above && columns.get(above.from)) ?? 0 };
    });

    let column = -1;
    for (const { id, wanted } of wishes.toSorted((one, other) => one.wanted - other.wanted)) {
      column = Math.max(wanted, column + 1);
      columns.set(id, column);
    }
  }
  return columns;
}

/** One below the other, from `top` on. */
function stackLabels(edges: readonly GraphEdge[], top: number) {
  let bottom = top;

  const placed = edges.map((edge) => {
    const { width = 0, height = 0 } = edge.size ?? {};
    const y = bottom + height / 2;
    bottom += height + LABEL_GAP;
    return { edge, y, width, height, isShared: edges.length > 1 };
  });
  return { placed, bottom };
}
