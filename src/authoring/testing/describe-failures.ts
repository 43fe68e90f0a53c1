import { describeLocation } from '../../definition/definition-error.js';
import type { Failure } from './run-test.js';

export function describeFailures(failures: readonly Failure[]): string[] {
  return failures.flatMap(({ location, message, details }) => [
    `${describeLocation(location)}  ${message}`,
    ...details.map((line) => `  ${line}`),
  ]);
}
