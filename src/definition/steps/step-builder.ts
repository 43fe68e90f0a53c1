import { compileList } from '../../formula/compile.js';
import type { Formula, Reads } from '../../formula/formula.js';
import type { Names } from '../../formula/names.js';
import { mergeReads, NO_COLUMNS, NO_READS } from '../../formula/reads.js';
import type { RetryPolicy } from '../../util/retry.js';
import { unknownName } from '../../values/nearest.js';
import type { BuildContext } from '../config.js';
import { connectionAt } from '../connection.js';
import type { Place } from '../document/place.js';
import type { AfterHook, BeforeHook } from '../extensions.js';
import { compileAt, namedAt, REFUSED, valueAt } from '../formula-at.js';
import type { MessageType } from '../message-type.js';
import { outcomeRules, type PartialRules } from '../outcome-rules.js';
import type { StepSpec } from '../schema/step-schema.js';
import { STEP_RETRY } from '../settings.js';
import type { ForEachStep, SharedParam, Step, StepOperation, UseStep } from '../step.js';
import { buildHttp, buildPublish, buildScript, buildSql, extensionAt } from './call-operations.js';
import { outcomesAt, type StepPosition, whenAt } from './flow.js';
import { chooseOperation, STEP_KEYS } from './operation-kind.js';
import type { SharedSteps } from './shared-steps.js';
import { checkParams, paramName } from './shared-steps.js';
import { nameSteps } from './step-names.js';
import { StepUses } from './step-uses.js';
import { buildTableOperation } from './table-operations.js';

export function retryOf({ attempts, delays }: NonNullable<StepSpec['retry']>): RetryPolicy {
  return { attempts: attempts ?? STEP_RETRY.attempts, delaysMs: delays ?? STEP_RETRY.delaysMs };
}

/** Reports the problems of shared steps, whether or not any type uses them. */
export function tryBuildingShared(context: BuildContext): void {
  const { settings, extensions, sharedSteps } = context;
  const { timezone, secrets } = settings;
  const names: Names = { timezone, secrets, functions: extensions.functions, message: true, row: true };
  for (const shared of sharedSteps?.values() ?? [])
    if (shared) new StepBuilder(context, true).shared(shared, [], names);
}

/** Builds the steps of one type. A step that cannot be built is reported and left out. */
export class StepBuilder {
  private readonly uses = new StepUses();
  private nextSlot = 0;
  private nextLocalSlot = 0;
  private prefix = '';
  /** The prefix of each step so far, by its full name. */
  private readonly built = new Map<string, string>();

  constructor(
    private readonly context: BuildContext,
    private readonly allowsLoops: boolean,
  ) {}

  list(specs: readonly StepSpec[], place: Place, names: Names, inForEach = false): Step[] {
    place.origin.site = { names };
    const { prefix } = this;
    const list = { siblings: specs.map((spec) => spec.name), inForEach, allowsLoops: this.allowsLoops, prefix };
    return specs.flatMap((spec, index) => this.step(spec, place.at(index), names, { ...list, index }) ?? []);
  }

  /** Takes in what a formula outside the steps reads of them. */
  noteReads(reads: Reads): void {
    this.uses.note(reads);
  }

  /** A step that is in no list. */
  single(spec: StepSpec, place: Place, names: Names): Step | undefined {
    return this.step(spec, place, names, { siblings: [], index: 0, inForEach: false, allowsLoops: false });
  }

  private step(spec: StepSpec, place: Place, names: Names, position: StepPosition): Step | undefined {
    place.origin.site = { names };
    const slot = this.nextSlot++;
    const { hooks } = this.context.extensions;
    const name = this.prefix + spec.name;
    if ((this.built.get(name) ?? this.prefix) !== this.prefix) {
      place.at('name').report(`"${name}" is the name of both a step and one of the shared steps that a "use" runs.`);
    }
    this.built.set(name, this.prefix);

    const when = whenAt(spec.when, place.at('when'), names, position);
    const on = outcomesAt(spec.on, place.at('on'), names, position);
    const before = extensionAt('hook', spec.before, hooks, place.at('before')) as BeforeHook | undefined;
    const after = extensionAt('hook', spec.after, hooks, place.at('after')) as AfterHook | undefined;
    const operation = this.operation(spec, place, names);
    if (operation === undefined) return undefined;

    const outcomes = outcomeRules(operation.kind, spec.multiple ?? false, on);
    const reads = readsOf(operation);
    const logs = Object.values(outcomes).map(({ log }) => log);

    this.uses.note(reads);
    for (const formula of [when, ...logs]) {
      if (typeof formula === 'object') this.uses.note(formula.reads);
    }
    if (after) this.uses.noteColumns(slot, 'all');

    return {
      name,
      slot,
      description: spec.description,
      location: place.location,
      when,
      outcomes,
      retry: spec.retry && retryOf(spec.retry),
      before,
      after,
      independent: spec.independent ?? false,
      reads,
      use: this.uses.of(slot),
      ...operation,
    };
  }

  private operation(spec: StepSpec, place: Place, names: Names): StepOperation | undefined {
    const kind = chooseOperation('step', STEP_KEYS, spec, place);
    if (kind === undefined) return undefined;

    const subject = spec[kind] as string;
    switch (kind) {
      case 'sql':
        return buildSql(subject, spec, place, names);
      case 'publish':
        return buildPublish(subject, spec, place, names, this.context);
      case 'script':
        return buildScript(subject, spec, place, names, this.context);
      case 'http':
        return buildHttp(subject, spec, place, names, this.context);
      case 'forEach':
        return this.forEach(subject, spec, place, names);
      case 'use':
        return this.use(subject, spec, place, names);
      default: {
        const local = buildTableOperation(kind, subject, spec, place, names);
        if (local.kind !== 'seek' || spec.connection === undefined) return local;

        const { connections } = this.context.settings;
        const connection = connectionAt('postgres', spec.connection, connections, place.at('connection'));
        return connection && { ...local, kind: 'remoteSeek', connection };
      }
    }
  }

  private use(sharedName: string, spec: StepSpec, place: Place, names: Names): StepOperation<UseStep> | undefined {
    const { sharedSteps } = this.context;
    const params = namedAt(valueAt, spec.params, place.at('params'), names).map((param) => {
      this.uses.note(param.formula.reads);
      return { ...param, slot: this.nextLocalSlot++ };
    });

    const shared = sharedSteps?.get(sharedName);
    if (!sharedSteps?.has(sharedName)) {
      const unknown = unknownName('shared steps', sharedName, sharedSteps?.keys() ?? []);
      place.at('use').report(`${unknown} They would be in steps/${sharedName}.yaml.`);
    }
    if (!shared) return undefined;
    checkParams(shared.spec.params ?? [], params, place);

    const outer = this.prefix;
    this.prefix += `${spec.name}.`;
    const inner = this.shared(shared, params, names);
    this.prefix = outer;
    return { kind: 'use', sharedName, params, ...inner };
  }

  /** Of the place that uses them, shared steps see only their parameters, `$message` and `$row`. */
  shared(
    { spec, place }: SharedSteps,
    params: readonly SharedParam[],
    outer: Names,
  ): Pick<UseStep, 'steps' | 'result'> {
    const paramOf = (name: string) => paramName(params.find((param) => param.name === name));
    const names: Names = {
      ...outer,
      fields: undefined,
      locals: undefined,
      variables: new Map(spec.params?.map((name) => [name, paramOf(name)])),
      steps: nameSteps(spec.steps, place.at('steps'), this.context.sharedSteps, this.nextSlot),
    };

    const steps = this.list(spec.steps, place.at('steps'), names);
    return { steps, result: namedAt(valueAt, spec.result, place.at('result'), names) };
  }

  private forEach(listText: string, spec: StepSpec, place: Place, names: Names): StepOperation<ForEachStep> {
    const { as = 'item', index } = spec;
    const list = compileAt(compileList, listText, place.at('forEach'), names);
    const elementSlot = this.nextLocalSlot++;
    const indexSlot = this.nextLocalSlot++;

    if (list?.stepSlot !== undefined) this.uses.noteLoop(elementSlot, list.stepSlot);
    if (spec.steps === undefined) place.reportMissing('A forEach needs "steps".');
    if (index === as) place.at('index').report(`"${index}" is already the name of the element.`);

    const element = {
      slot: elementSlot,
      shape: list?.element,
      sensitive: list?.reads.sensitive,
      fixedColumns: list?.fixedColumns,
    };
    const locals = new Map(names.locals).set(as, element);
    if (index !== undefined) locals.set(index, { slot: indexSlot, shape: { kind: 'scalar', type: 'integer' } });

    const steps = this.list(spec.steps ?? [], place.at('steps'), { ...names, locals }, true);
    return { kind: 'forEach', list: list ?? REFUSED, elementSlot, indexSlot, steps };
  }
}

function readsOf(operation: StepOperation): Reads {
  const named: (readonly { readonly formula: Formula<unknown> }[])[] = [];
  const single: (Formula<unknown> | undefined)[] = [];

  if ('match' in operation) named.push(operation.match);
  if ('set' in operation) named.push(operation.set);
  if ('setOnInsert' in operation) named.push(operation.setOnInsert);
  if (operation.kind === 'use') named.push(operation.result);
  else if ('params' in operation) named.push(operation.params);
  if ('body' in operation) named.push(operation.body ?? [], operation.headers);
  if ('query' in operation) named.push(operation.query);

  if ('setFrom' in operation) single.push(operation.setFrom?.object);
  if ('onlyIf' in operation) single.push(operation.onlyIf);
  if ('path' in operation) single.push(operation.path);
  if ('id' in operation) single.push(operation.id);
  if ('list' in operation) single.push(operation.list);

  const formulas = [...named.flat().map(({ formula }) => formula), ...single];
  return mergeReads(formulas.flatMap((formula) => formula?.reads ?? []));
}

/** The type with one step that Rowgate has made itself. */
export function withOnlyStep(
  type: MessageType,
  name: string,
  operation: StepOperation,
  on: PartialRules = {},
): MessageType {
  const step: Step = {
    name,
    slot: 0,
    location: type.location,
    outcomes: outcomeRules(operation.kind, false, on),
    independent: true,
    reads: NO_READS,
    use: { read: false, columns: NO_COLUMNS, allRows: false },
    ...operation,
  };
  return { ...type, steps: [step], allSteps: [step] };
}
