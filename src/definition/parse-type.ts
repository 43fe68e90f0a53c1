import { buildType, checkType } from './build-type.js';
import type { Settings } from './config.js';
import type { Environment } from './document/environment.js';
import { Problems } from './document/place.js';
import { readYaml } from './document/read-yaml.js';
import type { Extensions } from './extensions.js';
import type { MessageType } from './message-type.js';
import { DEFAULT_SETTINGS } from './settings.js';

export interface ParseOptions {
  /** What problems call the text. */
  readonly file?: string | undefined;
  readonly extensions?: Extensions | undefined;
  readonly settings?: Partial<Settings> | undefined;
  readonly env?: Environment | undefined;
}

/**
 * One type on its own, so whatever it publishes goes to the queue of that name. Throws `DefinitionError`. If it may
 * have SQL, call `loadSqlParser` first.
 */
export function parseType(text: string, options: ParseOptions = {}): MessageType {
  const { file = 'type.yaml', extensions = {}, env = {} } = options;
  const settings = { ...DEFAULT_SETTINGS, ...options.settings };
  const problems = new Problems();

  const document = readYaml(text, file, problems);
  const checked = document && checkType(document, env);
  return problems.orThrow(checked && buildType(checked, { settings, extensions, env }));
}
