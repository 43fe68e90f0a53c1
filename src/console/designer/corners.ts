import type { Point } from '../diagram/layout.js';

const RADIUS = 10;

/** A path rounds each point as far as halfway to the next. With a point on either side, a corner stays tight. */
export function withTightCorners(points: readonly Point[]): Point[] {
  return points.flatMap((point, index) => {
    const [before, after] = [points[index - 1], points[index + 1]];
    return before && after ? [towards(point, before), point, towards(point, after)] : [point];
  });
}

function towards(from: Point, to: Point): Point {
  const share = Math.min((2 * RADIUS) / Math.hypot(to.x - from.x, to.y - from.y), 0.5);
  return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
}
