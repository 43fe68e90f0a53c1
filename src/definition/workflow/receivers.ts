import type { Config } from '../config.js';
import type { MessageType } from '../message-type.js';
import type { Workflow } from './workflow.js';

/** The config as queues see it: a workflow has a queue, dead letters and a switch, just as a type does. */
export function withWorkflowTypes(config: Config, typeOf = ({ type }: Workflow): MessageType => type): Config {
  return { ...config, types: [...config.types, ...config.workflows.filter(({ isType }) => !isType).map(typeOf)] };
}
