import type { BuiltIn } from './definition.js';
import { FORMATTING_FUNCTIONS } from './formatting.js';
import { LOGIC_FUNCTIONS } from './logic.js';
import { NUMBER_FUNCTIONS } from './numbers.js';
import { REGEX_FUNCTIONS } from './regex.js';
import { SECRET } from './secret.js';
import { STEERING_FUNCTIONS } from './steering.js';
import { STEP_FUNCTIONS } from './steps.js';
import { TEXT_FUNCTIONS } from './text.js';
import { TIME_FUNCTIONS } from './time.js';

/** Every built-in function. A test holds docs/reference/formulas.md to it. */
export const BUILT_INS: readonly BuiltIn[] = [
  ...LOGIC_FUNCTIONS,
  ...TEXT_FUNCTIONS,
  ...FORMATTING_FUNCTIONS,
  ...REGEX_FUNCTIONS,
  ...NUMBER_FUNCTIONS,
  ...TIME_FUNCTIONS,
  SECRET,
  ...STEP_FUNCTIONS,
  ...STEERING_FUNCTIONS,
];

const BY_NAME = new Map(BUILT_INS.flatMap((builtIn) => builtIn.names.map((name) => [name, builtIn] as const)));

export function findBuiltIn(name: string): BuiltIn | undefined {
  return BY_NAME.get(name.toUpperCase());
}
