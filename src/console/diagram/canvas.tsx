import {
  Controls,
  type Edge,
  MarkerType,
  type Node,
  ReactFlow,
  type ReactFlowProps,
  ReactFlowProvider,
  useReactFlow,
  useViewportStore,
} from '@xyflow/react';
import '@xyflow/react/dist/base.css';
import { type CSSProperties, type KeyboardEvent, useEffect, useMemo } from 'react';
import './canvas.css';
import type { Graph } from './graph.js';
import { type Box, type Layout, layOut } from './layout.js';
import { EDGE_TYPES, NODE_TYPES } from './shapes.js';

const FIT = { maxZoom: 1, padding: '16px' } as const;
const PAN_STEP = 60;
const PAN_KEYS: Readonly<Record<string, readonly [number, number]>> = {
  ArrowLeft: [1, 0],
  ArrowRight: [-1, 0],
  ArrowUp: [0, 1],
  ArrowDown: [0, -1],
};

/** A diagram that is only looked at. The wheel scrolls the page; with Ctrl, or a pinch, it zooms. */
export const VIEWING: ReactFlowProps = {
  nodesDraggable: false,
  nodesConnectable: false,
  nodesFocusable: false,
  edgesFocusable: false,
  zoomOnScroll: false,
  preventScrolling: false,
  disableKeyboardA11y: true,
  deleteKeyCode: null,
  panActivationKeyCode: null,
};

/** Any other property goes to React Flow, so that a caller can let nodes be chosen or connected. */
export interface CanvasProps extends ReactFlowProps {
  readonly graph: Graph;
  /** For a screen reader. */
  readonly label: string;
}

export default function Canvas(props: CanvasProps) {
  return (
    <ReactFlowProvider>
      <Viewport {...props} />
    </ReactFlowProvider>
  );
}

function Viewport({ graph, label, ...others }: CanvasProps) {
  const { fitView, getViewport, setViewport } = useReactFlow();
  const { nodes, edges, width, height } = useMemo(() => {
    const layout = layOut(graph);
    return {
      nodes: nodesOf(graph, layout),
      edges: edgesOf(graph, layout.routes),
      width: layout.width,
      height: layout.height,
    };
  }, [graph]);

  // A refresh keeps the reader's zoom, unless the graph or the room for it has changed in size.
  const room = useViewportStore((state) => `${state.width} ${state.height}`);
  useEffect(() => void fitView(FIT), [fitView, width, height, room]);

  function pan(event: KeyboardEvent): void {
    const step = PAN_KEYS[event.key];
    if (!step) return;

    event.preventDefault();
    const { x, y, zoom } = getViewport();
    void setViewport({ x: x + step[0] * PAN_STEP, y: y + step[1] * PAN_STEP, zoom });
  }

  return (
    <div className="diagram" style={{ '--width': width + 32, '--height': height + 96 } as CSSProperties}>
      <ReactFlow
        aria-label={label}
        aria-description="The arrow keys move the diagram."
        tabIndex={0}
        {...{ nodes, edges }}
        nodeTypes={NODE_TYPES}
        edgeTypes={EDGE_TYPES}
        minZoom={0.02}
        fitView
        fitViewOptions={FIT}
        onKeyDown={pan}
        {...VIEWING}
        {...others}
      >
        <Controls showInteractive={false} fitViewOptions={FIT} orientation="horizontal" position="top-left" />
      </ReactFlow>
    </div>
  );
}

function nodesOf({ nodes, frames = [], direction }: Graph, { boxOf }: Layout): Node[] {
  return [
    ...frames.map(({ id }) => ({ id, type: 'frame', data: {}, zIndex: -1, ...placed(boxOf(id)) })),
    ...nodes.map((node) => ({ id: node.id, type: 'box', data: { node, direction }, ...placed(boxOf(node.id)) })),
  ];
}

export function placed({ x, y, width, height }: Box) {
  // A node that comes with no `measured` is hidden and measured again at each refresh.
  return { position: { x: x - width / 2, y: y - height / 2 }, width, height, measured: { width, height } };
}

export function edgesOf({ nodes, edges }: Graph, routes: Layout['routes']): Edge[] {
  const names = new Map(nodes.map(({ id, name }) => [id, name]));

  return edges.map(({ from, to, label, state }, index) => ({
    id: String(index),
    type: 'routed',
    source: from,
    target: to,
    label,
    ariaLabel: `${names.get(from)} to ${names.get(to)}${state ? `: ${state}` : ''}`,
    className: state ?? '',
    data: { route: routes[index] },
    markerEnd: {
      type: MarkerType.ArrowClosed,
      color: state === 'taken' ? 'var(--busy)' : 'var(--edge)',
      markerUnits: 'userSpaceOnUse',
      width: 24,
      height: 24,
    },
  }));
}
