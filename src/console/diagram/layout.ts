import { Graph as DagreGraph, layout } from '@dagrejs/dagre';
import type { Graph, GraphNode, Size } from './graph.js';

// These agree with canvas.css.
const NAME = { font: '600 13px', height: 20 };
const LINE = { font: '600 12px', height: 17, widest: 280 };
const LABEL = { font: '12px', height: 16, widest: 220, mostLines: 4 };
const PADDING = { x: 28, y: 14 };

export interface Point {
  readonly x: number;
  readonly y: number;
}

/** `x` and `y` are its centre. */
export type Box = Point & Size;

/** The line of an edge, and the room that was kept free for its label. */
export type Route = Partial<Box> & { readonly points: readonly Point[] };

export interface Layout extends Size {
  /** Of a node or a frame. */
  boxOf(id: string): Box;
  /** In the order of the graph's edges. */
  readonly routes: readonly Route[];
}

export function layOut({ direction, nodes, edges, frames = [] }: Graph): Layout {
  const graph = new DagreGraph({ multigraph: true, compound: true });
  graph.setGraph({ rankdir: direction === 'down' ? 'TB' : 'LR', nodesep: 20, edgesep: 12, ranksep: 36 });

  for (const { id } of frames) graph.setNode(keyOf(id), {});
  for (const node of nodes) graph.setNode(keyOf(node.id), { ...(node.size ?? nodeSize(node)) });
  for (const { id, frame } of [...frames, ...nodes]) if (frame) graph.setParent(keyOf(id), keyOf(frame));

  // Where nothing else decides, Dagre puts first the node whose edge came last.
  for (const [index, { from, to, label, size }] of [...edges.entries()].reverse()) {
    graph.setEdge(keyOf(from), keyOf(to), { labelpos: 'c', ...(size ?? (label && labelSize(label))) }, String(index));
  }

  layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  const routes = edges.map(({ from, to }, index) => graph.edge(keyOf(from), keyOf(to), String(index)));
  return { width, height, routes, boxOf: (id) => graph.node(keyOf(id)) };
}

/** Dagre keeps nodes in plain objects, where a step named `constructor` would be taken for something else. */
function keyOf(id: string): string {
  return `:${id}`;
}

function nodeSize({ name, lines }: GraphNode): Size {
  const widths = lines.map(({ text }) => Math.min(textWidth(text, LINE.font), LINE.widest));

  return {
    width: Math.max(textWidth(name, NAME.font), ...widths) + PADDING.x,
    height: NAME.height + lines.length * LINE.height + PADDING.y,
  };
}

function labelSize(label: string): Size {
  const width = textWidth(label, LABEL.font) + 8;
  // Wrapped lines end short of the edge.
  const lines = width > LABEL.widest ? Math.min(Math.ceil(width / LABEL.widest) + 1, LABEL.mostLines) : 1;
  return { width: Math.min(width, LABEL.widest), height: lines * LABEL.height };
}

const ruler = document.createElement('canvas').getContext('2d') as CanvasRenderingContext2D;
const fontFamily = getComputedStyle(document.body).fontFamily;

function textWidth(text: string, font: string): number {
  ruler.font = `${font} ${fontFamily}`;
  return Math.ceil(ruler.measureText(text).width);
}

/** An SVG path that rounds each bend of a route. */
export function pathThrough(points: readonly Point[]): string {
  const parts = points.map(({ x, y }, index) => {
    const next = points[index + 1];
    if (index === 0) return `M${x} ${y}`;
    return next ? `Q${x} ${y} ${(x + next.x) / 2} ${(y + next.y) / 2}` : `L${x} ${y}`;
  });
  return parts.join('');
}
