import { typeNamed, withWorkflowTypes } from '../../definition/config.js';
import { withDeliveryTypes } from '../../definition/delivery-types.js';
import type { CommitLevel, MessageType } from '../../definition/message-type.js';
import {
  type Action,
  callSubject,
  type OutcomeRule,
  operationKeyOf,
  type Step,
  tableTextOf,
} from '../../definition/step.js';
import type { Outcome } from '../../formula/formula.js';
import type { RetryPolicy } from '../../util/retry.js';
import type { Installation } from '../installation.js';
import { sampleBody } from './sample-body.js';

export interface RuleDescription {
  readonly outcome: Outcome;
  readonly action: Action['kind'];
  /** The step of a `goto`, or the exit status of an `endJob`. */
  readonly target: string | null;
  readonly log: boolean | string;
  readonly transaction: OutcomeRule['transaction'];
}

export interface StepDescription {
  readonly name: string;
  readonly kind: Step['kind'];
  /** The table, statement, type, script or list that it acts on. */
  readonly subject: string;
  readonly description: string | null;
  readonly line: number;
  readonly when: string | null;
  readonly rules: readonly RuleDescription[];
  /** Those of a `forEach` or a `use`. */
  readonly steps: readonly StepDescription[];
}

export interface TypeDescription {
  readonly type: string;
  readonly description: string | null;
  readonly file: string;
  readonly queue: string;
  /** How the requests to its webhook are verified, if it has one. */
  readonly webhook: string | null;
  /** Its `schema` and each of its `settings`, as they are written. */
  readonly tenancy: readonly string[];
  readonly commit: CommitLevel;
  readonly retry: RetryPolicy;
  /** A body with every declared field and no values, to start a message from. */
  readonly sample: string;
  /** None for a workflow, whose messages start runs. */
  readonly steps: readonly StepDescription[];
}

/** A type's flow, with every default filled in. */
export async function describeType(installation: Installation, request: { type: string }): Promise<TypeDescription> {
  const config = withDeliveryTypes(withWorkflowTypes(await installation.config()));
  const type = typeNamed(config, request.type);
  const { name, description = null, location, queue, commit, retry } = type;

  const sample = sampleBody(type.source);
  return {
    type: name,
    description,
    file: location.file,
    webhook: type.webhook?.verify ?? null,
    tenancy: tenancyOf(type),
    queue,
    commit,
    retry,
    sample,
    steps: describeSteps(type.steps),
  };
}

function tenancyOf({ tenancy }: MessageType): string[] {
  const settings = tenancy?.settings.map(({ name, formula }) => `${name}: ${formula.text}`) ?? [];
  return tenancy?.schema ? [`schema: ${tenancy.schema.text}`, ...settings] : settings;
}

function describeSteps(steps: readonly Step[]): StepDescription[] {
  return steps.map((step) => ({
    name: step.name,
    kind: operationKeyOf(step),
    subject: subjectOf(step),
    description: step.description ?? null,
    line: step.location.line,
    when: step.when?.text ?? null,
    rules: Object.entries(step.outcomes).map(([outcome, { action, log, transaction }]) => ({
      outcome: outcome as Outcome,
      action: action.kind,
      target: targetOf(action, steps),
      log: typeof log === 'boolean' ? log : log.text,
      transaction,
    })),
    steps: 'steps' in step ? describeSteps(step.steps) : [],
  }));
}

function subjectOf(step: Step): string {
  if ('table' in step) return tableTextOf(step);
  if (step.kind === 'use') return step.sharedName;
  if (step.kind === 'sql') return step.text;
  if (step.kind === 'publish' || step.kind === 'http') return callSubject(step);
  return step.kind === 'script' ? step.scriptName : step.list.text;
}

function targetOf(action: Action, siblings: readonly Step[]): string | null {
  if (action.kind === 'goto') return siblings[action.stepIndex]?.name ?? null;
  return action.kind === 'endJob' ? action.status : null;
}
