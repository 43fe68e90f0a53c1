import type { Location } from './step.js';

export interface Problem {
  readonly location: Location;
  readonly message: string;
}

/** Everything that is wrong with one or more definitions, a line for each problem. */
export class DefinitionError extends Error {
  override readonly name: string = 'DefinitionError';

  constructor(readonly problems: readonly Problem[]) {
    super(problems.map(({ location, message }) => `${describeLocation(location)}  ${message}`).join('\n'));
  }
}

export function describeLocation({ file, line, column }: Location): string {
  return `${file}:${line}:${column}`;
}
