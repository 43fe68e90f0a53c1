import type { Options } from './options.js';
import type { Servers } from './servers.js';

export interface Context {
  readonly options: Options;
  readonly servers: Servers;
}

/** One line of the summary. */
export interface Finding {
  readonly what: string;
  readonly figure: string;
  /** Left out where the figure is only for information. */
  readonly target?: { readonly text: string; readonly met: boolean };
}

export interface Measurement {
  /** What `--only` calls it. */
  readonly name: string;
  /** Throws if a worker leaves the wrong rows. */
  measure(context: Context): Promise<Finding[]>;
}

export interface Suite {
  readonly name: string;
  readonly measurements: readonly Measurement[];
}

export function ratio(what: string, value: number): Finding {
  return { what, figure: `${value.toFixed(2)}x` };
}

export function ratioAtLeast(what: string, ratio: number, least: number): Finding {
  return { what, figure: `${ratio.toFixed(2)}x`, target: { text: `at least ${least}x`, met: ratio >= least } };
}

export function ratioAtMost(what: string, ratio: number, most: number): Finding {
  return { what, figure: `${ratio.toFixed(2)}x`, target: { text: `at most ${most}x`, met: ratio <= most } };
}

export function under(what: string, value: number, limit: number, unit: string): Finding {
  return { what, figure: `${value.toFixed(1)}${unit}`, target: { text: `under ${limit}${unit}`, met: value < limit } };
}
