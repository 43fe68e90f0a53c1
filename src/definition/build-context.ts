import type { Settings } from './config.js';
import type { Environment } from './document/environment.js';
import type { Extensions } from './extensions.js';
import type { SharedStepsByName } from './steps/shared-steps.js';

/** What a definition may refer to outside its own file. */
export interface BuildContext {
  readonly settings: Settings;
  readonly extensions: Extensions;
  readonly env: Environment;
  readonly sharedSteps?: SharedStepsByName | undefined;
  /** The queue of each name that can be published. Where they are not all known, a name is its own queue. */
  readonly queues?: ReadonlyMap<string, string> | undefined;
}
