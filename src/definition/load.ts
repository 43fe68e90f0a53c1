import { isDeepStrictEqual } from 'node:util';
import { unknownName } from '../values/nearest.js';
import { buildType, type CheckedType, checkType } from './build-type.js';
import { buildStaticChecks } from './checks/static-checks.js';
import type { BuildContext, Config } from './config.js';
import { describeLocation } from './definition-error.js';
import { type Environment, expandText } from './document/environment.js';
import { type Document, Problems } from './document/place.js';
import { builtDocuments } from './folder/built-definitions.js';
import { ConfigFolder } from './folder/config-folder.js';
import { loadExtensions, type MoreExtensions } from './folder/load-extensions.js';
import { checkNotifiedTypes } from './notify.js';
import { transfersOf } from './published-secrets.js';
import { buildSettings } from './settings.js';
import { loadSqlParser, mayHoldSql } from './sql-text.js';
import { checkSharedSteps } from './steps/shared-steps.js';
import { tryBuildingShared } from './steps/step-builder.js';
import { buildWorkflow, checkWorkflow } from './workflow/build-workflow.js';
import { checkReferences, type Defined } from './workflow/check-references.js';
import { typeWorkflow } from './workflow/type-workflow.js';
import type { Workflow } from './workflow/workflow.js';

/** Reads a config folder. Throws one `DefinitionError` with the problems of all its files. */
export async function loadConfig(dir: string, env: Environment, more: MoreExtensions = {}): Promise<Config> {
  const folder = await ConfigFolder.open(dir, new Problems());
  return folder.problems.orThrow(await buildConfig(folder, env, more));
}

/** As much as can be built. It is sound only if the folder then has no problems. */
export async function buildConfig(
  folder: ConfigFolder,
  env: Environment,
  more: MoreExtensions = {},
): Promise<Config | undefined> {
  const { dir, problems } = folder;

  const settingsFile = folder.find('rowgate.yaml', 'rowgate.yml');
  const settingsDocument = settingsFile === undefined ? undefined : await folder.document(settingsFile);
  const settings = buildSettings(settingsDocument, env);

  const schemaFile = folder.find('schema.sql');
  const schemaSql = schemaFile && (await folder.text(schemaFile));
  const extensions = await loadExtensions(folder, more);

  const built = await builtDocuments(folder);
  const documents = [...(await folder.documents('types')), ...built.types];
  const checked = documents.flatMap((document) => (document && checkType(document, env)) ?? []);
  checkRouting(checked);

  const workflowDocuments = [...(await folder.documents('workflows')), ...built.workflows];
  const checkedWorkflows = workflowDocuments.flatMap((document) => (document && checkWorkflow(document, env)) ?? []);

  // A name that seems unknown may be that of a type which could not be read.
  const allKnown = checked.length === documents.length && checkedWorkflows.length === workflowDocuments.length;
  const queues = allKnown ? new Map(checked.map(({ spec, queue }) => [spec.type, queue])) : undefined;
  for (const { spec, queue } of checkedWorkflows) queues?.set(spec.workflow, queue);
  if (queues && settingsDocument) {
    checkQueueNames(settingsDocument, new Set(queues.values()), env);
    checkNotifiedTypes(settings.notify, settingsDocument.place.at('notify'), queues);
  }

  const sharedDocuments = [...(await folder.namedDocuments('steps')), ...built.sharedSteps];
  const sharedSteps = checkSharedSteps(sharedDocuments);

  const checkDocuments = await folder.documents('checks');
  const all = [...documents, ...workflowDocuments, ...checkDocuments, ...sharedDocuments.map(([, each]) => each)];
  if (mayHoldSql(all.map((document) => document?.value))) await loadSqlParser();

  // Without the extensions, each use of them would be reported too.
  if (!extensions) return undefined;

  const context = { settings, extensions, env, queues, sharedSteps };
  tryBuildingShared(context);
  const checks = buildStaticChecks(checkDocuments, checked, { settings, extensions });
  const defined = { types: checked, checks: checks.map(({ name }) => name), workflows: checkedWorkflows };
  const { types, workflows } = buildFollowingSecrets(defined, context);

  return { dir, types, checks, workflows, settings, extensions, schemaSql, warnings: problems.warnings };
}

/** A type that is handed a sensitive value may hand it on in turn, so all are built again until no more is found. */
function buildFollowingSecrets(defined: Defined, context: BuildContext): Pick<Config, 'types' | 'workflows'> {
  const built = {
    types: defined.types.map((type) => buildType(type, context)),
    workflows: buildWorkflows(defined, context),
  };
  const transfers = transfersOf(built);
  const isComplete = isDeepStrictEqual(transfers, context.transfers ?? []);
  return isComplete ? built : buildFollowingSecrets(defined, { ...context, transfers });
}

function checkQueueNames({ value, place }: Document, known: ReadonlySet<string>, env: Environment): void {
  for (const [written, , at] of place.at('queues').entries(Object(value).queues)) {
    const queue = expandText(written, at, env);
    if (!known.has(queue)) at.reportKey(unknownName('queue', queue, known));
  }
}

/** The workflows, and then one for each sequential job and scheduled type. */
function buildWorkflows(defined: Defined, context: BuildContext): Workflow[] {
  if (context.queues) checkReferences(defined);

  return [...defined.workflows, ...defined.types.flatMap(typeWorkflow)].map((each) => buildWorkflow(each, context));
}

/** Reports the types that a message could not be routed to without a guess. */
function checkRouting(types: readonly CheckedType[]): void {
  for (const type of types) {
    const { spec, queue, place } = type;
    const first = types.find((other) => other.spec.type === spec.type);
    const sharer = types.find((other) => other.queue === queue && other.spec.type !== spec.type);

    if (first && first !== type) {
      const where = describeLocation(first.place.at('type').location);
      place.at('type').report(`The type "${spec.type}" is already defined at ${where}.`);
    }
    if (sharer && spec.accept === undefined && !place.has('accept')) {
      place
        .at(spec.queue === undefined ? 'type' : 'queue')
        .report(
          `The type "${sharer.spec.type}" reads the queue "${queue}" too. Say which messages are this type's, ` +
            `as in accept: $message.name = '${spec.type}'.`,
        );
    }
  }
}
