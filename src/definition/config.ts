import { NotFound } from '../errors/usage-error.js';
import { nearest, unknownName } from '../values/nearest.js';
import type { StaticCheck } from './check.js';
import type { NamedConnection } from './connection-definition.js';
import type { Problem } from './definition-error.js';
import type { Environment } from './document/environment.js';
import type { Extensions } from './extensions.js';
import type { MessageType, TypeDefaults } from './message-type.js';
import type { NotifyRule } from './notify.js';
import type { Limits, PublishedSecrets } from './source-definition.js';
import type { PublishStep } from './step.js';
import type { SharedStepsByName } from './steps/shared-steps.js';
import type { Workflow } from './workflow/workflow.js';

/** rowgate.yaml, with every default filled in. */
export interface Settings {
  readonly timezone: string;
  /** Infinity for `forever`. */
  readonly retentionMs: number;
  readonly limits: Limits;
  /** Only the queues that the file names. */
  readonly queues: ReadonlyMap<string, { readonly unaccepted: 'dead' | 'ignore' }>;
  /** While a config loads, one whose problem has been reported is undefined. */
  readonly connections: ReadonlyMap<string, NamedConnection | undefined>;
  /** What `SECRET` may read, by the name of its variable. */
  readonly secrets: ReadonlyMap<string, string>;
  readonly notify: readonly NotifyRule[];
  readonly consoleUrl: string | undefined;
  readonly defaults: TypeDefaults;
}

/** A config folder, checked and compiled. */
export interface Config {
  readonly dir: string;
  /** In the order of their files' names. */
  readonly types: readonly MessageType[];
  readonly checks: readonly StaticCheck[];
  readonly workflows: readonly Workflow[];
  readonly settings: Settings;
  readonly extensions: Extensions;
  readonly schemaSql: string | undefined;
  /** What `validate` points out in the files' text. */
  readonly warnings: readonly Problem[];
}

/** Where a definition hands values on, and which of them are sensitive. */
export interface Transfer extends PublishedSecrets {
  readonly to: PublishStep['destination'] | { readonly workflow: string };
}

/** What a definition may refer to outside its own file. */
export interface BuildContext {
  readonly settings: Settings;
  readonly extensions: Extensions;
  readonly env: Environment;
  readonly sharedSteps?: SharedStepsByName | undefined;
  /** The queue of each name that can be published. Where they are not all known, a name is its own queue. */
  readonly queues?: ReadonlyMap<string, string> | undefined;
  /** The sensitive values that definitions are known to hand on. */
  readonly transfers?: readonly Transfer[] | undefined;
}

export function typeNamed(config: Config, name: string): MessageType {
  const type = config.types.find((candidate) => candidate.name === name);
  if (type) return type;

  const names = config.types.map((candidate) => candidate.name);
  const guess = nearest(name, names);
  const hint = guess ? `Did you mean "${guess}"?` : `The types are: ${names.join(', ') || 'none'}.`;
  throw new NotFound(`Unknown type "${name}". ${hint}`);
}

export function workflowNamed({ workflows }: Config, name: string): Workflow {
  return oneNamed('workflow', workflows, name);
}

export function checkNamed({ checks }: Config, name: string): StaticCheck {
  return oneNamed('static check', checks, name);
}

function oneNamed<Definition extends { readonly name: string }>(
  what: string,
  all: readonly Definition[],
  name: string,
) {
  const names = all.map((each) => each.name);
  if (!names.includes(name)) throw new NotFound(unknownName(what, name, names));
  return all[names.indexOf(name)] as Definition;
}

/** The config as queues see it: a workflow has a queue, dead letters and a switch, just as a type does. */
export function withWorkflowTypes(config: Config, typeOf = ({ type }: Workflow): MessageType => type): Config {
  return { ...config, types: [...config.types, ...config.workflows.filter(({ isType }) => !isType).map(typeOf)] };
}
