import { groupBy } from '../../../util/group-by.js';
import type { Graph, GraphEdge } from '../../diagram/graph.js';
import { type Layout, layOut } from '../../diagram/layout.js';
import { layOutInGrid } from './grid-layout.js';

/** Dagre's time grows with the tasks, and with each row that a link passes. Above this many, an edit would lag. */
const MOST_FOR_DAGRE = 60;

/** A small workflow gets a balanced layout with few crossings, and a large one a grid. */
export function layOutTasks(graph: Graph): Layout {
  const rowOf = rowsOf(graph.edges);
  const rowsPassed = graph.edges.reduce((sum, { from, to }) => sum + Math.max(rowOf(to) - rowOf(from) - 1, 0), 0);

  return graph.nodes.length + rowsPassed <= MOST_FOR_DAGRE ? layOut(graph) : layOutInGrid(graph, rowOf);
}

/** A task's row is the number of links on the longest way to it. */
function rowsOf(edges: readonly GraphEdge[]): (id: string) => number {
  const leadingTo = groupBy(edges, ({ to }) => to);
  const rows = new Map<string, number>();

  return function rowOf(id: string): number {
    if (!rows.has(id)) {
      // A draft may have a circle.
      rows.set(id, 0);
      rows.set(id, Math.max(-1, ...(leadingTo.get(id) ?? []).map(({ from }) => rowOf(from))) + 1);
    }
    return rows.get(id) as number;
  };
}
