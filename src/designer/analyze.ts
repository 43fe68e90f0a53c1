import { checkConstantFormulas } from '../authoring/constant-formulas.js';
import { loadTests } from '../authoring/testing/load-tests.js';
import { warningsOf } from '../authoring/warnings.js';
import { DefinitionError, type Problem } from '../definition/definition-error.js';
import type { MessageType } from '../definition/message-type.js';
import type { Workflow } from '../definition/workflow/workflow.js';
import { loadSamplePlan } from '../plan/load-plan.js';
import { RemoteOutage } from '../plan/remote-database.js';
import type { Database } from '../postgres/database.js';
import { cronSchedule } from '../store/workflows/schedules.js';
import { parseText } from './edits/yaml-text.js';
import { blockingErrors, kindOf, loadDraft, pathWithin } from './load-draft.js';
import type { Analysis, Draft, Finding } from './protocol.js';

const TIMES_SHOWN = 5;

/** @param db to check a type's tables and columns against */
export async function analyze(dir: string, draft: Draft, db?: Database): Promise<Analysis> {
  const loaded = await loadDraft(dir, draft);
  const { config, type, file, preview } = loaded;
  const isLoaded = blockingErrors(dir, loaded).length === 0;

  checkConstantFormulas(loaded.problems);
  const { errors } = loaded.problems;
  const warnings = loaded.problems.warnings.filter(({ location }) => location.file === file);
  if (type && isLoaded) warnings.push(...warningsOf(type));

  try {
    if (type && isLoaded && db) await loadSamplePlan(db, type);
    if (config && errors.length === 0 && kindOf(draft.path) === 'test') await loadTests(config, preview);
  } catch (error) {
    if (error instanceof DefinitionError) errors.push(...error.problems);
    else if (error instanceof RemoteOutage && type) warnings.push({ location: type.location, message: error.message });
    else throw error;
  }

  const findingOf = (severity: Finding['severity'], { location, message }: Problem): Finding => {
    const { line, column } = location;
    const path = pathWithin(dir, location.file);
    const isInText = location.file === file && preview.drafts.has(file);
    return { severity, message, path, line, column, ...(isInText ? placeIn(draft.text, line, column) : NOWHERE) };
  };

  return {
    findings: [
      ...errors.map((each) => findingOf('error', each)),
      ...warnings.map((each) => findingOf('warning', each)),
    ],
    isSound: blockingErrors(dir, { ...loaded, errors }).length === 0,
    callsOut: type !== undefined && callsOut(type),
    schedule: scheduleOf(
      loaded.workflow ?? config?.workflows.find(({ name, isType }) => isType && name === type?.name),
    ),
  };
}

const NOWHERE = { at: null, offset: null };

function placeIn(text: string, line: number, column: number): Pick<Finding, 'at' | 'offset'> {
  const yaml = parseText(text);
  if (yaml.data === undefined) return NOWHERE;

  const position = yaml.offsetOf(line, column);
  const at = yaml.pathAt(position);
  const [value, scalar] = [yaml.valueAt(at), yaml.scalarAt(at)];
  if (typeof value !== 'string' || !scalar || position < scalar.fileOffset(0)) return { at, offset: null };

  // A space has the place of what follows it, so the last of several that fit is the one meant.
  let offset = 0;
  while (offset < value.length && scalar.fileOffset(offset + 1) <= position) offset++;
  return { at, offset };
}

function callsOut({ allSteps }: MessageType): boolean {
  return allSteps.some(({ kind, before, after }) => kind === 'http' || kind === 'script' || before || after);
}

function scheduleOf(workflow: Workflow | undefined): Analysis['schedule'] {
  if (!workflow?.schedule) return null;

  const { timezone } = workflow.type;
  const { next } = cronSchedule(workflow.name, workflow.schedule, timezone);
  const times = [next(new Date())];
  while (times.length < TIMES_SHOWN) times.push(next(times.at(-1) as Date));
  return { timezone, times: times.map((time) => time.toISOString()) };
}
