/** Interpolates between the two nearest values. */
export function percentile(values: readonly number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  const position = (sorted.length - 1) * share;
  const below = sorted[Math.floor(position)] as number;
  const above = sorted[Math.ceil(position)] as number;
  return below + (above - below) * (position % 1);
}

export function median(values: readonly number[]): number {
  return percentile(values, 0.5);
}

/** Divides run by run, so that a slow spell of the machine affects both figures of a ratio. */
export function medianRatio(figures: readonly number[], baselines: readonly number[]): number {
  return median(figures.map((figure, run) => figure / (baselines[run] as number)));
}
