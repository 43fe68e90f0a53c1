import type { RetryPolicy } from '../util/retry.js';
import type { Settings } from './config.js';
import { buildConnection } from './connection.js';
import { checkSchema } from './document/check-schema.js';
import { type Environment, expandSettings, expandText, readVariable } from './document/environment.js';
import type { Document } from './document/place.js';
import { buildNotifyRules } from './notify.js';
import type { ConnectionSpec } from './schema/connection-schema.js';
import { type SettingsSpec, settingsSchema } from './schema/settings-schema.js';

export const DEFAULT_SETTINGS: Settings = {
  timezone: 'UTC',
  retentionMs: 7 * 86_400_000,
  limits: { bodyBytes: 16 * 1024 * 1024, depth: 64, rows: 100_000 },
  queues: new Map(),
  connections: new Map(),
  secrets: new Map(),
  notify: [],
  consoleUrl: undefined,
  defaults: {
    commit: 'row',
    retry: { attempts: 12, delaysMs: [1000, 5000, 30_000, 120_000, 600_000] },
    statementTimeoutMs: 30_000,
    rejectedRows: true,
  },
};

/** What the `retry` of a step or a task leaves out. With no `retry` at all, it is tried once. */
export const STEP_RETRY: RetryPolicy = { attempts: 3, delaysMs: [1000] };

/** Reads rowgate.yaml. What it gets wrong is reported and left at its default. */
export function buildSettings(document: Document | undefined, env: Environment): Settings {
  if (document === undefined || document.value === null) return DEFAULT_SETTINGS;

  const { value, place } = document;
  const expanded = Object.keys(settingsSchema.shape).filter((key) => key !== 'secrets');
  expandSettings(value, expanded, place, env);
  const spec = checkSchema(settingsSchema, document) ?? {};

  const queues = place.at('queues').entries(spec.queues);
  const connections = place
    .at('connections')
    .entries(place.at('connections').withRefused<ConnectionSpec | undefined>(spec.connections ?? {}, undefined));
  const secrets = (spec.secrets ?? []).map((name, index): [string, string] => {
    const secret = readVariable(env, name);
    if (secret === undefined) place.at('secrets', index).report(`The environment variable ${name} is not set.`);
    return [name, secret ?? ''];
  });

  const named = new Map(connections.map(([name, given, at]) => [name, given && buildConnection(name, given, at)]));

  return {
    ...overrideSettings(DEFAULT_SETTINGS, spec),
    queues: new Map(queues.map(([name, queue, at]) => [expandText(name, at, env), queue])),
    connections: named,
    secrets: new Map(secrets),
    notify: buildNotifyRules(spec.notify ?? [], place.at('notify'), named),
    consoleUrl: spec.consoleUrl,
  };
}

/** Key by key, so that `retry: { attempts: 3 }` keeps the inherited delays. */
export function overrideSettings(base: Settings, { timezone, retention, limits, defaults }: SettingsSpec): Settings {
  return {
    ...base,
    timezone: timezone ?? base.timezone,
    retentionMs: retention ?? base.retentionMs,
    limits: {
      bodyBytes: limits?.bodyBytes ?? base.limits.bodyBytes,
      depth: limits?.depth ?? base.limits.depth,
      rows: limits?.rows ?? base.limits.rows,
    },
    defaults: {
      commit: defaults?.commit ?? base.defaults.commit,
      retry: {
        attempts: defaults?.retry?.attempts ?? base.defaults.retry.attempts,
        delaysMs: defaults?.retry?.delays ?? base.defaults.retry.delaysMs,
      },
      statementTimeoutMs: defaults?.timeout ?? base.defaults.statementTimeoutMs,
      rejectedRows: defaults?.rejectedRows ?? base.defaults.rejectedRows,
    },
  };
}
