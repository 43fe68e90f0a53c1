import { NotFound } from '../../errors/usage-error.js';
import { MASK } from '../../source/hide-secrets.js';
import type { Candidate } from '../../store/search/candidates.js';
import type { Reach } from '../../store/search/search.js';
import type { Installation } from '../installation.js';
import { showMessage } from '../messages/show-message.js';
import { type Admin, createAdmin, type OperationName, type RequestOf, type ResultOf } from '../operations.js';
import { listRejected } from '../rejected-rows/find-rejected.js';
import { Filter, pick } from './filter.js';
import type { Seals } from './seals.js';
import { Visibility } from './visibility.js';

/** These hold only names from the config, counts and times. */
const WITHOUT_DATA: readonly OperationName[] = [
  'listWorkers',
  'activity',
  'describeType',
  'describeWorkflows',
  'listStaticChecks',
  'listReplays',
  'checkSummary',
];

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
  const viewOfBody = ({ type, bytes, envelope }: Candidate) => filter.body(type, bytes, envelope).body;
  const viewOfRow = ({ type, bytes }: Candidate) => filter.row(type, bytes.toString());

  /** A search also looks in the safe fields of other types, unless it comes with a guess that a match would confirm. */
  function reachOf(view: typeof viewOfBody, search: string | undefined, ...guesses: unknown[]): Reach | undefined {
    const isGuessing = guesses.some((guess) => guess !== undefined);
    if (search === undefined && !isGuessing) return undefined;

    const { openTypes, hasSecrets, trackedNames } = visibility;
    const partly = isGuessing ? undefined : { types: Object.keys(trackedNames), view };
    return { types: openTypes, searchesReasons: !hasSecrets, partly, trackedNames };
  }

  return {
    async status() {
      const status = await admin('status');
      const types = status.types.map((row) => ({
        ...pick(row, 'type', 'enabled', 'changedAt', 'retrying', 'waiting', 'dead', 'queue', 'queued', 'held'),
        isDelivery: row.isDelivery,
        isWorkflow: row.isWorkflow,
        reason: filter.text(row.type, row.reason),
      }));
      return { ...pick(status, 'outbox', 'brokerProblem', 'workerProblems'), types };
    },

    async listDead(request) {
      const reach = reachOf(
        viewOfBody,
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

    async findMessages(request) {
      const found = await admin('findMessages', { ...request, reach: reachOf(viewOfBody, request.value) });
      const messages = found.messages.map((message) => ({
        ...pick(message, 'type', 'status', 'updatedAt', 'attempts', 'rejectedRows', 'foundBy', 'tracked'),
        ...filter.identity(message.type, message),
        ...filter.failure(message.type, message),
      }));
      return { ...pick(found, 'total', 'searchedBodies', 'unreadable'), messages };
    },

    async deadCauses() {
      const { total, causes } = await admin('deadCauses');
      const groups = causes.map((group) => ({
        ...pick(group, 'type', 'count', 'firstAt', 'lastAt', 'shown'),
        ...filter.failure(group.type, group),
        cause: filter.cause(group.type, group.cause),
        // Even the counts of withheld reasons would tell how often a sensitive value recurs.
        reasons: visibility.showsText(group.type) ? group.reasons : [],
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
        ...pick(message, 'rejectedRows', 'duplicates', 'duplicatedAt', 'body', 'bodyEncoding', 'bodyForm'),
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
      const reach = reachOf(viewOfRow, request.search, request.messageId);
      return listRejected(installation, { ...request, reach }, (_config, row) => ({
        ...pick(row, 'id', 'version', 'shown', 'type', 'row', 'line', 'edited', 'removed', 'rejectedAt', 'obstacle'),
        messageId: visibility.isOpen(row.type) ? row.messageId : row.messageId && MASK,
        source: visibility.isOpen(row.type) ? row.source : null,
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
          'skipReason',
          'innerRunId',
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
