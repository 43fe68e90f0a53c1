import {
  BaseEdge,
  type Edge,
  EdgeLabelRenderer,
  type EdgeProps,
  Handle,
  type Node,
  type NodeProps,
  Position,
} from '@xyflow/react';
import type { Graph, GraphNode } from './graph.js';
import { pathThrough, type Route } from './layout.js';

type BoxNode = Node<{ node: GraphNode; direction: Graph['direction'] }>;
type RoutedEdge = Edge<{ route: Route }>;

export const NODE_TYPES = { box: BoxShape, frame: () => <div className="frame" /> };
export const EDGE_TYPES = { routed: EdgeShape };

function BoxShape({ data: { node, direction }, isConnectable }: NodeProps<BoxNode>) {
  const { name, href, lines, tone, isTerminal } = node;
  const isDown = direction === 'down';

  return (
    <div className={`node ${tone ? `on ${tone}` : ''} ${isTerminal ? 'terminal' : ''}`} data-name={name}>
      <Handle type="target" position={isDown ? Position.Top : Position.Left} isConnectable={isConnectable} />
      <b className="name">{href ? <a href={href}>{name}</a> : name}</b>
      {[...lines.entries()].map(([index, { text, tone }]) => (
        <span key={index} className={tone ? `line toned ${tone}` : 'line'} title={text}>
          {text}
        </span>
      ))}
      <Handle type="source" position={isDown ? Position.Bottom : Position.Right} isConnectable={isConnectable} />
    </div>
  );
}

function EdgeShape({ data, label, markerEnd = '' }: EdgeProps<RoutedEdge>) {
  const { points = [], x, y, width, height } = data?.route ?? {};

  return (
    <>
      <BaseEdge path={pathThrough(points)} markerEnd={markerEnd} />
      {label && (
        <EdgeLabelRenderer>
          <span className="edge-label" title={String(label)} style={{ left: x, top: y, width, maxHeight: height }}>
            {label}
          </span>
        </EdgeLabelRenderer>
      )}
    </>
  );
}
