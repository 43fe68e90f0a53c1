export const BOX = { width: 150, height: 48 };
const COLUMN = BOX.width + 70;
const ROW = BOX.height + 22;

interface Edge {
  readonly from: string;
  readonly to: string;
}

export interface Point {
  readonly x: number;
  readonly y: number;
}

/**
 * Each node stands one column to the right of its last predecessor. A link that skips columns takes a row of its own
 * in each of them, so that it crosses no node.
 */
export function layOutGraph(names: readonly string[], edges: readonly Edge[]) {
  const columns = new Map<string, number>();
  function columnOf(name: string): number {
    if (!columns.has(name)) {
      // The links of a run and of a changed definition could form a cycle.
      columns.set(name, 0);
      columns.set(name, Math.max(0, ...edges.filter(({ to }) => to === name).map(({ from }) => columnOf(from) + 1)));
    }
    return columns.get(name) as number;
  }

  const filled: number[] = [];
  function takeRow(column: number): Point {
    const row = filled[column] ?? 0;
    filled[column] = row + 1;
    return { x: 2 + column * COLUMN, y: 2 + row * ROW };
  }

  const places = new Map(names.map((name) => [name, takeRow(columnOf(name))]));
  const routes = edges.map(({ from, to }) => {
    const skipped = Array.from({ length: columnOf(to) - columnOf(from) - 1 }, (_, index) => columnOf(from) + 1 + index);
    return [places.get(from), ...skipped.map(takeRow), places.get(to)] as Point[];
  });

  const width = (filled.length - 1) * COLUMN + BOX.width + 4;
  return { places, routes, width, height: (Math.max(...Object.values(filled)) - 1) * ROW + BOX.height + 4 };
}

/** An SVG path from the right of the first box to the left of the last. */
export function lineThrough(route: readonly Point[]): string {
  const parts = route.map(({ x, y }, index) => {
    const [middle, previous] = [y + BOX.height / 2, route[index - 1]];
    if (!previous) return `M${x + BOX.width} ${middle}`;

    const bend = x - (COLUMN - BOX.width) / 2;
    const curve = `C${bend} ${previous.y + BOX.height / 2} ${bend} ${middle} ${x - 7} ${middle}`;
    return index === route.length - 1 ? curve : `${curve}h${BOX.width + 7}`;
  });
  return parts.join('');
}
