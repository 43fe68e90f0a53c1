import type { Path } from '../../../designer/protocol.js';
import type { GraphEdge } from '../../diagram/graph.js';
import type { Point } from '../../diagram/layout.js';
import { withTightCorners } from '../corners.js';
import type { DraftStep } from './steps.js';

export const WIDTH = 330;
const INDENT = 12;
const GAP = 40;
const LANE = 14;

/** `x` and `y` are its top left corner. */
export interface Rectangle extends Point {
  readonly width: number;
  readonly height: number;
}

/**
 * Stacks steps in the order of the file, around x = 0, with their jumps in lanes on the right. Unlike a general layout,
 * it moves nothing sideways when a step is added, and takes no time to speak of.
 */
export class ColumnLayout {
  readonly boxes = new Map<string, Rectangle>();
  readonly frames: Rectangle[] = [];
  /** The middle of each gap, and the path that a step gets if it is put there. */
  readonly slots: { at: Path; y: number; place: string }[] = [];
  height = 0;

  private readonly lanes: [top: number, bottom: number][][] = [];

  get right(): number {
    return WIDTH / 2 + (this.lanes.length + 1) * LANE;
  }

  addBox(id: string, width: number, height: number): void {
    this.boxes.set(id, { x: -width / 2, y: this.height, width, height });
    this.height += height;
  }

  /** @param end what the last gap of the list is called */
  addSteps(steps: readonly DraftStep[], list: Path, end: string, heightOf: (step: DraftStep) => number): void {
    const width = WIDTH - (list.length - 1) * INDENT;

    for (const step of steps) {
      this.addSlot(step.at, `before ${step.name}`);
      if (step.kind !== 'forEach') {
        this.addBox(step.name, width, heightOf(step));
        continue;
      }

      const top = this.height;
      this.height += INDENT;
      this.addBox(step.name, width - 2 * INDENT, heightOf(step));
      this.addSteps(step.steps, [...step.at, 'steps'], `at the end of ${step.name}`, heightOf);
      this.frames.push({ x: -width / 2, y: top, width, height: this.height - top });
    }
    this.addSlot([...list, steps.length], end);
  }

  /** An edge with a label is a jump. Any other leads to the box below. */
  route({ from, to, label }: GraphEdge): Point[] {
    const [source, target] = [this.boxes.get(from), this.boxes.get(to)];
    if (!source || !target) return [];
    if (label === undefined) return [source.y + source.height, target.y].map((y) => ({ x: 0, y }));

    const [start, end] = [source.y + source.height - 12, target.y + 14];
    const x = WIDTH / 2 + (this.freeLane(Math.min(start, end), Math.max(start, end)) + 1.5) * LANE;

    return withTightCorners([
      { x: source.x + source.width, y: start },
      { x, y: start },
      { x, y: end },
      { x: target.x + target.width, y: end },
    ]);
  }

  private addSlot(at: Path, place: string): void {
    this.slots.push({ at, place, y: this.height + GAP / 2 - 2 });
    this.height += GAP;
  }

  private freeLane(top: number, bottom: number): number {
    const free = this.lanes.findIndex((lane) => lane.every(([from, to]) => to < top || from > bottom));
    const index = free >= 0 ? free : this.lanes.push([]) - 1;
    this.lanes[index]?.push([top, bottom]);
    return index;
  }
}
