import type { Tone } from '../parts/badge.js';

/** What a diagram shows. The layout works out the positions. */
export interface Graph {
  readonly direction: 'down' | 'right';
  readonly nodes: readonly GraphNode[];
  readonly edges: readonly GraphEdge[];
  readonly frames?: readonly GraphFrame[];
}

export interface Size {
  readonly width: number;
  readonly height: number;
}

export interface GraphNode {
  readonly id: string;
  /** It is always shown whole. */
  readonly name: string;
  readonly href?: string | undefined;
  readonly lines: readonly NodeLine[];
  /** With one, the node stands out in that colour. */
  readonly tone?: Tone | undefined;
  /** The frame that it stands in. */
  readonly frame?: string | undefined;
  /** It is where the graph begins or ends, and no step or task. */
  readonly isTerminal?: boolean;
  /** With none, it is as large as its text. */
  readonly size?: Size;
}

/** A line under a node's name. One that is too long is cut, and its tooltip has the rest. */
export interface NodeLine {
  readonly text: string;
  readonly tone?: Tone | undefined;
}

export interface GraphEdge {
  readonly from: string;
  readonly to: string;
  readonly label?: string | undefined;
  /** The room for its label. With none, the text is measured. */
  readonly size?: Size;
  /** `taken` is coloured, `refused` dashed and `unknown` dotted. */
  readonly state?: 'taken' | 'refused' | 'unknown' | undefined;
}

/** A box around some nodes, such as the steps of a loop. */
export interface GraphFrame {
  readonly id: string;
  readonly frame?: string | undefined;
}
