import { NotFound } from '../../errors/usage-error.js';
import { MASK } from '../../source/hide-secrets.js';
import { parseJson, stringifyJson } from '../../values/json.js';
import type { AuditEntry, AuditItem } from '../audit.js';
import type { Reach } from '../dead-selection.js';
import { listRejected } from '../find-rejected.js';
import type { RunSummary } from '../find-runs.js';
import type { Installation } from '../installation.js';
import { readRows, type ShownBody } from '../masking.js';
import { type Admin, createAdmin, type OperationName, type RequestOf, type ResultOf } from '../operations.js';
import { showMessage } from '../show-message.js';
import type { Seals } from './seals.js';
import { safeFields, Visibility } from './visibility.js';

const WITHHELD = 'The text is withheld from the read-only token.';
const SQLSTATE = /^[0-9A-Z]{5}$/;
/** These hold only names from the config, counts and times. */
const WITHOUT_DATA: readonly OperationName[] = [
  'listWorkers',
  'activity',
  'describeType',
  'listReplays',
  'checkSummary',
];
/** The parts of an audit entry's detail that no producer or operator has worded, besides numbers and booleans. */
const PLAIN_DETAILS = ['since', 'before', 'set', 'check'];

/** Which parts of a request came sealed from a list, and so are no guesses. */
interface Sealed {
  readonly key: boolean;
  readonly cause: boolean;
}

type Views = { readonly [Name in OperationName]?: (request: RequestOf<Name>) => Promise<ResultOf<Name>> };

/**
 * Performs an operation for the read-only token. An operation with no view here is refused, and each view names the
 * parts that it passes on, so that nothing new is shown until someone has judged it safe.
 */
export async function performReadOnly(
  installation: Installation,
  seals: Seals,
  name: OperationName,
  request: unknown,
  sealed: Sealed,
): Promise<unknown> {
  const admin = createAdmin(installation);
  if (WITHOUT_DATA.includes(name)) return (admin as (name: string, request: unknown) => unknown)(name, request);

  const filter = new Filter(new Visibility(await installation.config()), seals);
  const view = viewsOf(installation, admin, filter, sealed)[name];
  if (!view) throw new NotFound('The read-only token has no view of this.');
  return view(request as never);
}

function viewsOf(installation: Installation, admin: Admin, filter: Filter, sealed: Sealed): Views {
  const { visibility } = filter;
  const reachIf = (...probes: unknown[]): Reach | undefined =>
    probes.some((probe) => probe !== undefined)
      ? { types: visibility.openTypes, searchesReasons: !visibility.hasSecrets }
      : undefined;

  return {
    async status() {
      const status = await admin('status');
      return { ...status, types: status.types.map((row) => ({ ...row, reason: filter.text(row.type, row.reason) })) };
    },

    async listDead(request) {
      const reach = reachIf(
        request.search,
        request.ids,
        sealed.key ? undefined : request.key,
        sealed.cause ? undefined : request.cause,
      );
      const { total, shown, deadLetters } = await admin('listDead', { ...request, reach });
      const letters = deadLetters.map((letter) => ({
        ...pick(letter, 'type', 'deadAt', 'attempts'),
        ...filter.identity(letter.type, letter),
        ...filter.failure(letter.type, letter),
      }));
      return { total, shown, deadLetters: letters };
    },

    async deadCauses() {
      const { total, causes } = await admin('deadCauses');
      const groups = causes.map((group) => ({
        ...pick(group, 'type', 'count', 'firstAt', 'lastAt', 'shown'),
        ...filter.failure(group.type, group),
        cause: filter.cause(group.type, group.cause),
      }));
      return { total, causes: groups };
    },

    async listRetrying({ type }) {
      const messages = (await admin('listRetrying', { type })).messages.map((message) => ({
        ...pick(message, 'attempts', 'step', 'dueAt'),
        ...filter.identity(type, message),
        reason: filter.text(type, message.reason),
      }));
      return { messages };
    },

    async showMessage({ type, key }) {
      const isOpen = visibility.isOpen(type);
      if (!isOpen && !sealed.key) {
        throw new NotFound(`The read-only token cannot look up an id of ${type}. Take the message's key from a list.`);
      }

      const message = await showMessage(installation, { type, key }, isOpen ? undefined : filter.body);
      return {
        ...pick(message, 'type', 'status', 'version', 'shown', 'updatedAt', 'dueAt', 'attempts', 'partlyApplied'),
        ...pick(message, 'body', 'bodyEncoding', 'bodyForm'),
        ...filter.identity(type, message),
        ...filter.failure(type, message),
        cause: message.cause && filter.cause(type, message.cause),
        envelope: isOpen ? message.envelope : message.envelope && pick(message.envelope, 'timestampMs'),
        errors: message.errors.map((error) => {
          const { reason, ...failure } = filter.failure(type, { ...error, reason: error.message });
          return { ...pick(error, 'at', 'attempt', 'row', 'severity', 'path'), ...failure, message: reason };
        }),
      };
    },

    listRejected(request) {
      const reach = reachIf(request.search, request.messageId);
      return listRejected(installation, { ...request, reach }, (_config, row) => ({
        ...pick(row, 'id', 'version', 'shown', 'type', 'row', 'line', 'edited', 'removed', 'rejectedAt'),
        messageId: visibility.isOpen(row.type) ? row.messageId : row.messageId && MASK,
        reason: filter.text(row.type, row.reason),
        data: filter.row(row.type, row.data),
      }));
    },

    listRuns: async (request) => ({ runs: (await admin('listRuns', request)).runs.map((run) => filter.run(run)) }),

    async showRun(request) {
      const run = await admin('showRun', request);
      const tasks = run.tasks.map((task) => ({
        ...pick(
          task,
          'name',
          'kind',
          'status',
          'startedAt',
          'endedAt',
          'tries',
          'successRows',
          'failedRows',
          'rolledBack',
        ),
        errorCode: filter.code(run.workflow, task.errorCode ?? null) ?? undefined,
        errorMessage: filter.text(run.workflow, task.errorMessage),
      }));
      const links = run.links.map((link) => ({
        ...pick(link, 'from', 'to', 'on', 'condition', 'value', 'held', 'at'),
        error: filter.text(run.workflow, link.error),
      }));
      return { ...filter.run(run), tasks, links };
    },

    async listAudit(request) {
      return { entries: (await admin('listAudit', request)).entries.map((entry) => filter.entry(entry)) };
    },

    async listAuditItems(request) {
      return { items: (await admin('listAuditItems', request)).items.map((item) => filter.item(item)) };
    },
  };
}

/** Gives each kind of value as it is where that is known to be safe, and otherwise a stand-in. */
class Filter {
  constructor(
    readonly visibility: Visibility,
    private readonly seals: Seals,
  ) {}

  text<Text extends string | null | undefined>(name: string, text: Text): Text | string {
    return !text || this.visibility.showsText(name) ? text : WITHHELD;
  }

  code(name: string, code: string | null): string | null {
    return this.visibility.showsText(name) || SQLSTATE.test(code ?? '') ? code : null;
  }

  failure<Reason extends string | null>(
    name: string,
    given: { step: string | null; code: string | null; reason: Reason },
  ) {
    const code = this.code(name, given.code);
    return { step: given.step, code, reason: this.text(name, given.reason) };
  }

  /** A producer may build an id from anything. */
  identity(name: string, { id, key }: { id: string; key: string }): { id: string; key: string } {
    if (this.visibility.isOpen(name)) return { id, key };

    const sealed = this.seals.seal(key);
    return { id: sealed.slice(0, 15), key: sealed };
  }

  /** It is a hash of the reason, against which a guess could be tried. */
  cause(name: string, cause: string): string {
    return this.visibility.showsText(name) ? cause : this.seals.seal(cause);
  }

  row(name: string, json: string): string {
    if (this.visibility.isOpen(name)) return stringifyJson(parseJson(json));

    const source = this.visibility.sourceOf(name);
    return stringifyJson(source ? safeFields(source, parseJson(json)) : MASK);
  }

  readonly body: NonNullable<Parameters<typeof showMessage>[2]> = (name, bytes, envelope): ShownBody => {
    const source = this.visibility.sourceOf(name);
    const rows = source && bytes && readRows(source, bytes, envelope);
    if (!rows) return { body: null, bodyEncoding: 'utf8', bodyForm: bytes ? 'hidden' : 'none' };
    return {
      body: stringifyJson(rows.map((row) => safeFields(source, row))),
      bodyEncoding: 'utf8',
      bodyForm: 'fields',
    };
  };

  run(run: RunSummary): RunSummary {
    return {
      ...pick(run, 'id', 'workflow', 'status', 'startedBy', 'parentId', 'createdAt', 'startedAt', 'endedAt'),
      reason: this.text(run.workflow, run.reason),
    };
  }

  entry(entry: AuditEntry): AuditEntry {
    const isSafe = ([name, value]: [string, unknown]) =>
      ['number', 'boolean'].includes(typeof value) ||
      PLAIN_DETAILS.includes(name) ||
      this.visibility.showsText(entry.type);

    return {
      ...pick(entry, 'id', 'at', 'actor', 'action', 'type', 'affected'),
      detail: Object.fromEntries(Object.entries(entry.detail).filter(isSafe)),
      items: entry.items.map((item) => this.item(item)),
    };
  }

  item({ type, id, key, row }: AuditItem): AuditItem {
    return { type, row, ...(id === null || key === null ? { id: null, key: null } : this.identity(type, { id, key })) };
  }
}

function pick<Whole extends object, Name extends keyof Whole>(whole: Whole, ...names: Name[]): Pick<Whole, Name> {
  return Object.fromEntries(names.map((name) => [name, whole[name]])) as Pick<Whole, Name>;
}
