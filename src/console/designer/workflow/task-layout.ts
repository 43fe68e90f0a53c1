import { groupBy } from '../../../util/group-by.js';
import type { Graph, GraphEdge } from '../../diagram/graph.js';
import { type Layout, layOut, type Route } from '../../diagram/layout.js';

/** Dagre keeps room for a link in each row that it passes. With more than these in all, it takes too long. */
const MOST_ROWS_PASSED = 60;
const BOW = 48;

/** In a large workflow, links that pass rows are left out of the layout, and are drawn behind the tasks. */
export function layOutTasks(graph: Graph): Layout {
  const rows = rowsOf(graph.edges);
  const passed = ({ from, to }: GraphEdge) => Math.max((rows.get(to) ?? 0) - (rows.get(from) ?? 0) - 1, 0);
  if (graph.edges.reduce((sum, edge) => sum + passed(edge), 0) <= MOST_ROWS_PASSED) return layOut(graph);

  const short = graph.edges.filter((edge) => passed(edge) === 0);
  const layout = layOut({ ...graph, edges: short });
  const routes = new Map(short.map((edge, index) => [edge, layout.routes[index]]));
  return { ...layout, routes: graph.edges.map((edge) => routes.get(edge) ?? sideRoute(edge, layout)) };
}

/** How many links the longest way to each task has. */
function rowsOf(edges: readonly GraphEdge[]): Map<string, number> {
  const leadingTo = groupBy(edges, ({ to }) => to);
  const rows = new Map<string, number>();

  function rowOf(id: string): number {
    if (!rows.has(id)) {
      // A draft may have a circle.
      rows.set(id, 0);
      rows.set(id, Math.max(-1, ...(leadingTo.get(id) ?? []).map(({ from }) => rowOf(from))) + 1);
    }
    return rows.get(id) as number;
  }

  for (const id of leadingTo.keys()) rowOf(id);
  return rows;
}

/** From the right side of one task to that of the other, with the label beside the first. */
function sideRoute({ from, to, size }: GraphEdge, { boxOf }: Layout): Route {
  const [start, end] = [boxOf(from), boxOf(to)];
  const side = ({ x, y, width }: typeof start, distance: number) => ({ x: x + width / 2 + distance, y });
  const label = { x: side(start, BOW).x, y: start.y + start.height };

  return { ...size, ...label, points: [side(start, 0), side(start, BOW), label, side(end, BOW), side(end, 0)] };
}
